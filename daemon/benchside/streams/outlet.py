"""Outlets: where a driver, a stage or a script writes one stream."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from benchside.streams.block import Block
from benchside.streams.clock import Clock
from benchside.streams.errors import BenchsideError
from benchside.streams.layout import TIME, Layout
from benchside.streams.messages import Close, End, Event, Level, Message, Open, Segment, Status

BLOCK_BYTES = 4 * 2**20
TROUBLE = ("waiting", "connecting", "failed", "no writer")
"""The states in which a source is not recording."""

Memo: TypeAlias = Mapping[str, Any] | None


class Outlet(ABC):
    """Checks what is written against the layout, and passes it on.

    A source's outlet adds the field `time` and keeps it from decreasing. A block that has no `time`
    is stamped with the present.

    `remember` adds entries (text, numbers and lists of them) to `ledger`, which outlives restarts.
    They are stored in one step with the message that they come with, so after any crash either both
    are there or neither is. A folder's driver notes in this way which files it has taken.
    """

    def __init__(
        self,
        *,
        source: bool = True,
        clock: Clock | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        self.source = source
        self.clock = clock or Clock()
        self.stop = stop or threading.Event()
        self.ledger: dict[str, Any] = {}
        self.layout: Layout | None = None  # Of the open segment.
        self.rows = 0  # In the open segment.
        self.last_time_ns = 0
        self.state = ""
        self.detail = ""

    @abstractmethod
    def _send(self, message: Message, remember: Memo) -> None:
        """Passes a checked message on. Must not keep a block's arrays, which are the caller's."""

    def open(self, layout: Layout) -> None:
        if self.layout is not None:
            raise BenchsideError("A segment is still open. Close it before opening the next.")
        if self.source:
            layout = layout.replace(time=TIME)
        self._write(Open(layout), None)
        self.layout, self.rows = layout, 0

    def push(self, block: Block, *, remember: Memo = None) -> None:
        """Adds rows to the open segment. The caller may reuse the arrays afterwards."""
        if self.layout is None:
            raise BenchsideError("No segment is open. Open one before pushing rows.")
        if not block.rows:
            return
        if self.source:
            block = self._timed(block)
        block = self.layout.conform(block)
        # Rows that come with a memo stay in one message, or a crash could store half of them twice.
        step = block.rows if remember else max(1, BLOCK_BYTES // self.layout.row_bytes)
        for start in range(0, block.rows, step):
            part = block if step >= block.rows else block.take(slice(start, start + step))
            self._write(part, remember)
            self.rows += part.rows
        if self.source:
            self.last_time_ns = int(block["time"][-1])

    def close(
        self,
        status: Status = Status.COMPLETE,
        reason: str = "",
        *,
        attributes: Mapping[str, Any] | None = None,
        remember: Memo = None,
    ) -> None:
        if self.layout is None:
            raise BenchsideError("No segment is open, so there is none to close.")
        self.layout.with_attributes(**(attributes or {}))  # Checks their names.
        self._write(Close(status, reason, attributes or {}), remember)
        self.layout = None

    def event(
        self, level: Level, kind: str, message: str, *, remember: Memo = None, time_ns: int = 0
    ) -> None:
        """Records an event in the run, and shows it in the log and in `benchside status`."""
        self._write(Event(time_ns or self.clock.now_ns(), level, kind, message), remember)

    def end(self) -> None:
        """Ends a stage's stream for this run. A source's stream is ended by the hub."""
        self._write(End(), None)

    def report(self, state: str, detail: str = "") -> None:
        """Sets what the operator sees, such as "watching" and a folder. It is not stored.

        A state among `TROUBLE` is shown as such, and raises an alert.
        """
        self.state, self.detail = state, detail

    def wait(self, seconds: float) -> bool:
        """Sleeps. Returns False, at once, when the driver should finish."""
        return not self.stop.wait(seconds)

    def _write(self, message: Message, remember: Memo) -> None:
        self._send(message, remember)
        if remember:
            self.ledger.update(remember)

    def _timed(self, block: Block) -> Block:
        if "time" not in block:
            now_ns = max(self.clock.now_ns(), self.last_time_ns)
            return block.replace(time=np.full(block.rows, now_ns))
        times = block["time"]
        if times.dtype.kind not in "iu":
            raise BenchsideError('"time" must be whole nanoseconds since 1970, as integers.')
        if times[0] < self.last_time_ns or (times[1:] < times[:-1]).any():
            raise BenchsideError('"time" must never decrease within a stream.')
        return block


class MemoryOutlet(Outlet):
    """Collects a stream in memory, for notebooks and tests."""

    def __init__(self, *, source: bool = True) -> None:
        super().__init__(source=source)
        self.segments: list[Segment] = []  # Closed ones.
        self.events: list[Event] = []
        self._blocks: list[Block] = []

    def _send(self, message: Message, remember: Memo) -> None:
        match message:
            case Open(layout):
                self._blocks = [layout.empty()]
            case Block():
                self._blocks.append(Block.concatenate([message]))
            case Close(status, reason, attributes) if self.layout is not None:
                layout = self.layout.with_attributes(**attributes)
                self.segments.append(
                    Segment(layout, Block.concatenate(self._blocks), status, reason)
                )
            case Event():
                self.events.append(message)
