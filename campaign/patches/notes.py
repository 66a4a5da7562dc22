"""Has the daemon note when each worker is started, and when it has begun to work."""

import multiprocessing
import os
import time
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from benchside.client.connection import Connection
from benchside.hub.protocol import Reply
from campaign.patches import replace


def note_starts() -> None:
    """The hub tells of a process only once both are up, which is too late to kill it starting."""
    start = BaseProcess.start

    def noting(self: BaseProcess) -> None:
        start(self)
        _note("started", self.name, self.pid)

    replace(BaseProcess, "start", noting)


def note_readiness() -> None:
    """That is when the hub answers a source's first write, or another's first call for runs."""
    request = Connection.request

    def noting(self: Connection, op: str, *data: Any, **fields: Any) -> Reply:
        reply = request(self, op, *data, **fields)
        if op in ("write", "runs"):
            replace(Connection, "request", request)
            _note("ready", multiprocessing.current_process().name, time.perf_counter())
        return reply

    replace(Connection, "request", noting)


def _note(*words: object) -> None:
    with Path(os.environ["CAMPAIGN_NOTES"]).open("a") as file:
        print(*words, file=file)
