"""A supervised process from the inside: its heartbeat, its stop, and dying with its parent."""

import ctypes
import importlib
import logging
import os
import socket
import sys
import threading
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from benchside.journal.folders import Folders
from benchside.journal.plan import Plan
from benchside.service.logs import log_to_stderr
from benchside.service.spawning import ignore_stop_signals
from benchside.streams import BenchsideError
from benchside.streams.clock import Clock

log = logging.getLogger(__name__)

BEAT_S = 1.0
REFUSED_EXIT = 3


class Pulse(ctypes.Structure):
    """Memory shared with the supervisor. It counts the seconds up, and the worker resets them."""

    _fields_ = (
        ("silent_s", ctypes.c_double),
        ("busy_s", ctypes.c_double),
        ("task", ctypes.c_char * 128),  # The stage and segment at work, to blame for a death.
    )


@dataclass(frozen=True)
class Brief:
    """What a worker is started with. `role` names its module in `workers`."""

    role: str
    stream: str
    plan: Plan
    clock: Clock
    session: int
    listener: socket.socket | None = None
    fatal_tasks: frozenset[bytes] = field(default_factory=frozenset)

    @property
    def folders(self) -> Folders:
        return Folders(self.plan.recording.folder)


def work(brief: Brief, pulse: Pulse, parent: Connection) -> None:
    ignore_stop_signals()
    sys.setswitchinterval(0.001)
    log_to_stderr()
    stop = threading.Event()
    threading.Thread(target=_beat, args=(pulse, parent, stop), daemon=True).start()
    code = 0
    try:
        importlib.import_module(f"benchside.service.workers.{brief.role}").run(brief, pulse, stop)
    except (BenchsideError, OSError) as error:
        log.error("%s: %s", brief.stream or brief.role, error)
        code = REFUSED_EXIT
    except BaseException:
        log.exception("%s has a fault", brief.stream or brief.role)
        code = 1
    os._exit(code)  # Without waiting for threads, which hold nothing that needs saving.


def _beat(pulse: Pulse, parent: Connection, stop: threading.Event) -> None:
    try:
        while True:
            pulse.silent_s = 0
            if parent.poll(BEAT_S):
                parent.recv_bytes()
                stop.set()
    except (EOFError, OSError):
        os._exit(1)
