"""When the daemon counts as recording, and what systemd is told of it."""

import contextlib
import math
import os
import threading
import time
from typing import Any

from benchside.client.connection import Connection
from benchside.journal.folders import Folders
from benchside.journal.plan import SCRIPT
from benchside.service.supervision import notify
from benchside.streams import BenchsideError
from benchside.streams.wording import printable

# One driver that cannot start must not make systemd give up on the sources that are recording.
DRIVERS_START_S = 20
STARTING = ("no writer", "publishing", "connecting")  # The second, until its first report.
STARTING_POLL_S = 0.05
RUNNING_POLL_S = 2


def wait_until_recording(folders: Folders, stop: threading.Event) -> None:
    """Returns once the hub answers and the drivers have started, or at the stop."""
    patience_ends_s = math.inf
    with Connection(folders, patience_s=0) as hub:
        while not stop.wait(STARTING_POLL_S):
            if status := _status(hub):
                patience_ends_s = min(patience_ends_s, time.monotonic() + DRIVERS_START_S)
                if drivers_are_up(status) or time.monotonic() > patience_ends_s:
                    return


def report(folders: Folders, stop: threading.Event) -> None:
    """Keeps systemd informed until the stop. It needs a thread, as a stuck hub holds it up."""
    wait_until_recording(folders, stop)
    untold, told = ["READY=1"], ""
    with Connection(folders, patience_s=0) as hub:
        while not stop.is_set():
            line = headline(status) if (status := _status(hub)) else "The hub does not answer"
            if line != told and not stop.is_set() and notify.send(*untold, f"STATUS={line}"):
                untold, told = [], line
            stop.wait(RUNNING_POLL_S)
    notify.send("STOPPING=1", "STATUS=Sealing the run")


def headline(status: dict[str, Any]) -> str:
    """The line that `systemctl status` shows."""
    if status["alarm"]:
        return printable(f"ALARM: {status['alarm']}")
    run = status["run"] or {}
    name = f' "{run["name"]}"' if run.get("name") else ""
    doing = f"Paused{name}" if status["state"] == "paused" else f"Recording{name}"
    troubles = [f"{n}: {s['state']}" for n, s in _drivers(status).items() if s["in_trouble"]]
    return printable("; ".join([f"{doing}, to {status['folder']}", *troubles]))


def _status(hub: Connection) -> dict[str, Any] | None:
    """Of this daemon's own hub: another may be recording to the folder already."""
    with contextlib.suppress(BenchsideError):
        status = hub.request("status").header
        if status["processes"].get("supervisor", {}).get("pid") == os.getpid():
            return status
    return None


def _drivers(status: dict[str, Any]) -> dict[str, Any]:
    return {name: s for name, s in status["sources"].items() if s["type"] not in ("", SCRIPT)}


def drivers_are_up(status: dict[str, Any]) -> bool:
    return all(s["state"] not in STARTING or s["total_rows"] for s in _drivers(status).values())
