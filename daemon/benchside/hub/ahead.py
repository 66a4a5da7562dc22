"""Getting a large block into its file on another thread, so that other streams do not wait."""

import socket
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from benchside.hub.hub import Hub
from benchside.journal import records
from benchside.journal.log import StreamLog

LEAST_BYTES = 2**19
AT_ONCE = 4


class Begun(NamedTuple):
    peer: bytes
    header: dict[str, Any]
    data: records.Buffer
    log: StreamLog
    writing: Future[None]


class WritingAhead:
    """It decides nothing. The request is handled as any other, once its bytes are in place."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._pool = ThreadPoolExecutor(AT_ONCE)
        self._begun: list[Begun] = []
        self.bell, self._clapper = socket.socketpair()  # It is readable when one has finished.

    def begin(self, peer: bytes, header: dict[str, Any], data: records.Buffer) -> bool:
        """Returns False if this `write` is to be handled at once."""
        if len(data) < LEAST_BYTES or len(self._begun) >= AT_ONCE:
            return False
        log = self._hub.log_of(header)
        if not (log and log.open_segment) or log.ahead or not self._hub.disk.affords(len(data)):
            return False
        writing = log.write_ahead(records.peek(memoryview(data)), self._pool)
        self._begun.append(Begun(peer, header, data, log, writing))
        writing.add_done_callback(lambda _: self._clapper.send(b"."))
        return True

    def has(self, peer: bytes) -> bool:
        return any(begun.peer == peer for begun in self._begun)

    def finished(self) -> Begun:
        """Waits for one, unless the `bell` is readable."""
        self.bell.recv(1)
        done = next(number for number, begun in enumerate(self._begun) if begun.writing.done())
        return self._begun.pop(done)
