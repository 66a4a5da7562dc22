"""Running the daemon in the foreground, for `serve` and `demo`."""

import os
import signal
import sys
import threading
import time
from pathlib import Path

from benchside.dashboard import access
from benchside.journal.folders import Folders
from benchside.service.configuration import load_plan
from benchside.service.logs import start_logging
from benchside.service.supervision import notify, readiness
from benchside.service.supervision.spawning import STOP_SIGNALS, in_process, when_window_closes
from benchside.service.supervision.supervisor import serve


def note_start() -> None:
    """Tells folder drivers, which start later, that files saved from this moment on are new."""
    os.environ["BENCHSIDE_STARTED_NS"] = str(time.time_ns() - time.thread_time_ns())


def serve_until_stopped(config: Path, seconds: float | None = None, *, show_secret: bool) -> None:
    """The first Ctrl-C or SIGTERM seals the run. A second leaves that to the next start."""
    stop, hurry = threading.Event(), threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: (hurry if stop.is_set() else stop).set())
    when_window_closes(stop.set)
    start_logging()
    is_service = notify.claim()
    # Checking imports every driver and stage, which this process should not then carry for months.
    plan = in_process(f"checking {config}", load_plan, config)
    if stop.is_set():
        return
    folders = Folders(plan.recording.folder)

    def announce() -> None:
        url = access.url(folders, "operator" if show_secret else None)
        hint = "" if show_secret else " (`benchside open` has the link with its secret)"
        print(f"Dashboard: {url}{hint}", flush=True)
        if sys.stdout.isatty():
            print("Ctrl-C stops and seals.")

    if is_service:
        threading.Thread(target=readiness.report, args=(folders, stop)).start()
    if seconds is not None:
        threading.Thread(target=_stop_after, args=(seconds, folders, stop)).start()
    try:
        serve(plan, stop, hurry, announce)
    finally:
        stop.set()


def _stop_after(seconds: float, folders: Folders, stop: threading.Event) -> None:
    """The time that a slow PC takes to start does not count."""
    readiness.wait_until_recording(folders, stop)
    stop.wait(seconds)
    stop.set()
