"""The hub's process."""

import threading

import filelock

from benchside.hub.hub import Hub
from benchside.hub.server import Server
from benchside.service.process import Brief, Pulse


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    # glibc keeps twice the largest block that it has freed. After this one, it stops handing each
    # message's memory back to the system, only to fault it in again for the next.
    bytes(30 * 2**20)
    # The hub of a daemon that was killed may outlive it by a moment.
    with filelock.FileLock(brief.folders.state / "hub.lock"):
        Server(Hub(brief.plan, brief.clock, brief.session)).serve(stop)
