"""The hub's process."""

import threading

import filelock

from benchside.hub.hub import Hub
from benchside.hub.server import Server
from benchside.service.process import Brief, Pulse


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    # The hub of a daemon that was killed may outlive it by a moment.
    with filelock.FileLock(brief.folders.state / "hub.lock"):
        Server(Hub(brief.plan, brief.clock, brief.session), brief.secret).serve(stop)
