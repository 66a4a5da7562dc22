"""A supervised process from the inside: its heartbeat, its stop, and dying with its parent."""

import ctypes
import importlib
import logging
import os
import signal
import socket
import sys
import threading
import time
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from benchside.journal.folders import Folders
from benchside.journal.plan import Plan
from benchside.service.logs import start_logging
from benchside.service.supervision.spawning import ignore_stop_signals
from benchside.streams import BenchsideError
from benchside.streams.clock import Clock

log = logging.getLogger(__name__)

BEAT_S = 0.35
REFUSED_EXIT = 3
FAULT_EXIT = 4
MOST_CALLS = 8
PR_SET_PDEATHSIG = 1


class Call(ctypes.Structure):
    """A call into a stage. `task` names its run, stage and segment, and is empty between calls."""

    _fields_ = (
        ("task", ctypes.c_char * 128),
        ("rows", ctypes.c_int64),  # Of the segment, before those of this call.
        ("busy_s", ctypes.c_double),
    )


class Pulse(ctypes.Structure):
    """Memory shared with the supervisor. It counts the seconds up, and the worker resets them."""

    _fields_ = (
        ("silent_s", ctypes.c_double),
        ("finished", ctypes.c_bool),  # An exit code of 0 would not do: any library can cause one.
        ("calls", Call * MOST_CALLS),
    )

    def under_way(self) -> list[Call]:
        return [call for call in self.calls if call.task]

    def clear(self) -> None:
        ctypes.memset(ctypes.addressof(self), 0, ctypes.sizeof(self))


@dataclass
class Verdicts:
    """By task. Suspects were at work together at a death, and from then on work alone."""

    fatal: dict[bytes, str] = field(default_factory=dict)
    suspects: set[bytes] = field(default_factory=set)


@dataclass(frozen=True)
class Brief:
    """What a worker is started with. `role` names its module in `workers`."""

    role: str
    stream: str
    plan: Plan
    clock: Clock
    session: int
    listener: socket.socket | None = None
    verdicts: Verdicts = field(default_factory=Verdicts)

    @property
    def folders(self) -> Folders:
        return Folders(self.plan.recording.folder)


def work(brief: Brief, pulse: Pulse, parent: Connection) -> None:
    ignore_stop_signals()
    if sys.platform == "linux":  # The heartbeat cannot end a process whose stage holds the GIL.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    sys.setswitchinterval(0.001)
    start_logging()
    stop = threading.Event()
    threading.Thread(target=_beat, args=(pulse,), daemon=True).start()
    threading.Thread(target=_listen, args=(parent, stop), daemon=True).start()
    code = 0
    try:
        importlib.import_module(f"benchside.service.workers.{brief.role}").run(brief, pulse, stop)
        pulse.finished = True
    except (BenchsideError, OSError) as error:
        log.error("%s: %s", brief.stream or brief.role, error)
        code = REFUSED_EXIT
    except BaseException:
        log.exception("%s has a fault", brief.stream or brief.role)
        code = FAULT_EXIT
    os._exit(code)  # Without waiting for threads, which hold nothing that needs saving.


def _beat(pulse: Pulse) -> None:
    while True:
        pulse.silent_s = 0
        time.sleep(BEAT_S)


def _listen(parent: Connection, stop: threading.Event) -> None:
    try:
        while True:
            parent.recv_bytes()
            stop.set()
    except (EOFError, OSError):
        os._exit(1)
