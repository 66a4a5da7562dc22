"""The outlet that leads to the hub."""

import math
import secrets
import threading
import time
from typing import Any

from benchside.client.connection import PATIENCE_S, RETRY_S, Connection, Daemon
from benchside.client.sender import ITEM_BYTES, Framed, Rows, Sender
from benchside.hub.protocol import TAKEOVER_S, Refused, Reply
from benchside.journal import records
from benchside.streams import BenchsideError, Block, Close, Message, Open, Outlet, Status
from benchside.streams.outlet import BLOCK_BYTES, Memo

WAITING_BUFFER_BYTES = 4 * BLOCK_BYTES
LIVE_BUFFER_BYTES = 256 * 2**20
CHECK_BYTES = 2**18  # How much is queued between two looks at the backlog.


class Writer(Outlet):
    """Leases `stream` and writes to it. Pushing only copies; a thread does the sending.

    A source of the daemon's is `supervised`, and a stage names its `run`. When the hub takes
    nothing, as on a full disk, rows are buffered. A `live` source then drops rows and marks the
    gap, and any other writer waits.
    """

    def __init__(
        self,
        daemon: Daemon,
        stream: str,
        *,
        supervised: bool = False,
        live: bool = False,
        run: int | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        ours = supervised or run is not None
        self._patience_s = math.inf if ours else PATIENCE_S
        self._live = live
        self._buffer_bytes = WAITING_BUFFER_BYTES if ours and not live else LIVE_BUFFER_BYTES
        self._queued_bytes = self._check_at_bytes = self._dropped_rows = 0
        self._dropped_because = ""

        connection = Connection(daemon, self._patience_s)
        identity: dict[str, Any] = {"stream": stream, "writer": secrets.randbits(63) + 1}
        try:
            if ours:
                identity["writer"] = connection.request("clock").header["time_ns"]
                identity |= {"run": run} if run else {"supervised": True, "waits": not live}
            lease = _lease(connection, identity)
        except BaseException:
            connection.close()
            raise
        super().__init__(source=run is None, clock=connection.clock, stop=stop)
        self.identity = identity
        self.ledger = lease.header["ledger"]
        self.closed_segments: int = lease.header["closed_segments"]
        self.ended: bool = lease.header["ended"]
        self.rows, self.last_time_ns = lease.header["rows"], lease.header["last_time_ns"]
        for record in records.split(lease.data):
            if isinstance(opened := records.decode(record), Open):
                self.layout = opened.layout
        self._resumed = self.layout is not None and not live
        connection.patience_s = RETRY_S  # So that the sender can notice being closed.
        self._sender = Sender(connection, identity, self)

    def flush(self) -> None:
        """Waits until the hub has acknowledged all that was written."""
        self._sender.wait_until(self._queued_bytes, self._patience_s)

    def disconnect(self) -> None:
        """Gives up whatever has not been flushed."""
        self._sender.close()

    def report(self, state: str, detail: str = "") -> None:
        if (state, detail) != (self.state, self.detail):
            super().report(state, detail)
            self._sender.report = (state, detail)
            self._sender.wake()

    def enqueue(self, item: Rows | Framed, size: int) -> None:
        sender = self._sender
        if sender.error:
            raise sender.error
        if self._queued_bytes > self._check_at_bytes:
            self._make_way()
        self._queued_bytes += size + ITEM_BYTES
        sender.queue.append(item)
        if sender.asleep:
            sender.wake()

    def _make_way(self) -> None:
        sender = self._sender
        if not self._live and self._backlog() > self._buffer_bytes:
            sender.wait_until(self._queued_bytes - self._buffer_bytes, self._patience_s)
        # Beside a caller that never rests, the sender waits 5 ms for the GIL at each of its steps.
        if self._backlog() > BLOCK_BYTES and not sender.held:
            time.sleep(0)
        self._check_at_bytes = self._queued_bytes + CHECK_BYTES

    def _backlog(self) -> int:
        return self._queued_bytes - self._sender.done_bytes

    def _send(self, message: Message, remember: Memo) -> None:
        if not isinstance(message, Block):
            records.encode(message, remember)  # So that the caller sees any error, not the thread.
            if isinstance(message, Close):
                self._mark_gap()
                self._forget_earlier_clock()
            self.enqueue(Framed(message, dict(remember or {})), 0)
            return
        assert self.layout is not None
        size = message.rows * self.layout.row_bytes
        if size > records.MAX_RECORD_BYTES:
            raise BenchsideError(f"A block of {size / 1e6:,.0f} MB is over the limit of 1 GB.")
        # Once dropping, go on until half the buffer is free, or the gap would be many small ones.
        if self._live and self._backlog() > self._buffer_bytes / (2 if self._dropped_rows else 1):
            self._dropped_rows += message.rows
            self._dropped_because = self._sender.held or self._dropped_because
            return
        self._mark_gap()
        if remember:
            self.enqueue(Framed(Block.concatenate([message]), dict(remember), size), size)
        else:
            columns = (v.tolist() if v.dtype == object else v.tobytes() for v in message.values())
            self.enqueue((message.rows, *columns), size)

    def _forget_earlier_clock(self) -> None:
        """A segment from before a restart may be ahead of a system clock that has been set back."""
        if self._resumed:
            self._resumed, self.last_time_ns = False, min(self.last_time_ns, self.clock.now_ns())

    def _mark_gap(self) -> None:
        if self._dropped_rows and self.layout is not None:
            cause = self._dropped_because or "the hub could not keep up"
            reason = f"{self._dropped_rows:,} rows were dropped after these, because {cause}."
            close = Close(Status.OUTAGE, reason, {"dropped_rows": self._dropped_rows})
            self._dropped_rows = 0
            self.enqueue(Framed(close, None), 0)
            self.enqueue(Framed(Open(self.layout), None), 0)
            self.event("error", "dropped", reason)


def _lease(connection: Connection, identity: dict[str, Any]) -> Reply:
    """Waits long enough to tell a writer that is alive from one that has just crashed.

    The daemon's own writers also wait for a disk that is gone.
    """
    deadline = time.perf_counter() + TAKEOVER_S + 0.5
    while True:
        try:
            return connection.request("lease", **identity)
        except Refused as refusal:
            taken = refusal.code == "taken" and time.perf_counter() < deadline
            if not taken and (refusal.code != "disk" or connection.patience_s < math.inf):
                raise
            time.sleep(0.1)
