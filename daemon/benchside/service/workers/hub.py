"""The hub's process."""

import logging
import threading

import filelock

from benchside.hub.hub import Hub
from benchside.hub.server import Server
from benchside.service.supervision.process import Brief, Pulse
from benchside.streams.memory import keep_freed_memory

log = logging.getLogger(__name__)


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    keep_freed_memory(30)
    # The lock below would make its folder anew, on the bare mount point of a disk that is gone.
    if not (claim := brief.folders.state / "daemon.lock").exists():
        log.error("%s is gone. Recording goes on once it is back.", brief.folders.runs)
    while not claim.exists():
        if stop.wait(0.5):
            return
    # The hub of a daemon that was killed may outlive it by a moment.
    with filelock.FileLock(brief.folders.state / "hub.lock"):
        Server(Hub(brief.plan, brief.clock, brief.session)).serve(stop)
