"""Which requests another machine may make. They go on to the hub, over loopback."""

import threading
from typing import Any

from benchside.client.connection import Connection, NoDaemon
from benchside.hub.keys import Guest
from benchside.hub.protocol import Refused, Reply
from benchside.journal.folders import Folders
from benchside.journal.plan import RESERVED_STREAMS, Plan
from benchside.journal.records import Buffer
from benchside.service.gateway.copying import Originals

READING = ("status", "position", "read", "draft", "copy")
PUBLISHING = ("lease", "write", "release")
OPERATING = ("mark", "decide", "new_run", "pause")


class Requests:
    """For any number of threads."""

    def __init__(self, plan: Plan) -> None:
        self._folders = Folders(plan.recording.folder)
        self._originals = Originals(plan)
        self._own_streams = {*plan.drivers, *plan.stages, *RESERVED_STREAMS}
        self._thread = threading.local()

    def answer(self, guest: Guest, header: dict[str, Any], data: Buffer) -> Reply:
        op = header.pop("op")
        if op not in (*READING, *PUBLISHING, *OPERATING):
            raise Refused(f"Another machine cannot make the request {op!r}.")
        if guest.read_only and op not in READING:
            raise Refused("This machine's key is listed as read-only.")
        # The hub knows a driver by its writer's id, which any subscriber can see in its records.
        if op in PUBLISHING and header["stream"] in self._own_streams:
            raise Refused(f'"{header["stream"]}" is written by the daemon. Choose another name.')
        if not hasattr(self._thread, "hub"):
            self._thread.hub = Connection(self._folders, patience_s=0)
        hub: Connection = self._thread.hub
        try:
            if op == "copy":
                return self._originals.copy(hub, header["streams"], header["start"])
            return hub.request(op, data, **header)
        except NoDaemon:
            raise Refused("Its hub is not running.", "away") from None
