"""Running the daemon in the foreground, for `serve` and `demo`."""

import math
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchside.dashboard import access
from benchside.journal.folders import Folders
from benchside.service.child import SPAWN
from benchside.service.configuration import load_plan
from benchside.service.logs import log_to_stderr
from benchside.service.supervisor import serve


def note_start() -> None:
    """Tells folder drivers, which start later, that files saved from this moment on are new."""
    os.environ["BENCHSIDE_STARTED_NS"] = str(time.time_ns() - time.thread_time_ns())


def serve_until_stopped(config: Path, seconds: float | None = None, *, show_secret: bool) -> None:
    """The first Ctrl-C or SIGTERM seals the run. A second leaves that to the next start."""
    stop, hurry = threading.Event(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: (hurry if stop.is_set() else stop).set())
    log_to_stderr()
    # Checking imports every driver and stage, which this process should not then carry for months.
    ignore_ctrl_c = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    with ProcessPoolExecutor(1, SPAWN, **ignore_ctrl_c) as checker:  # type: ignore[call-overload]
        plan = checker.submit(load_plan, config).result()
    if seconds is not None:
        timer = threading.Timer(seconds, stop.set)
        timer.daemon = True
        timer.start()

    def announce() -> None:
        role: access.Role | None = "operator" if show_secret else None
        if url := access.await_url(Folders(plan.recording.folder), role, math.inf):
            hint = "" if show_secret else " (`benchside open` has the link with its secret)"
            print(f"Dashboard: {url}{hint}", flush=True)

    serve(plan, stop, hurry, announce)
