"""What one stream's journal file holds and where, and reading rows back from it."""

import bisect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchside.journal import bulk, records
from benchside.journal.damage import read_bytes
from benchside.journal.records import Kind, Record
from benchside.streams import TEXT, Block, Close, End, Event, Layout, Open
from benchside.streams.outlet import BLOCK_BYTES

# The index stays small however small the records are, at the cost of reading this much too much.
_SPACING_BYTES = 32 * 2**10


# The block last read from a stream, and its first row, by the offset of its segment. Trials are cut
# from one large block many times over.
_Cache = dict[int, tuple[int, Block]]


class Position(NamedTuple):
    """A boundary between records, with the rows of its segment before it and their last time."""

    offset: int
    row: int
    time_ns: int


class SegmentIndex:
    def __init__(
        self, path: Path, layout: Layout, start: int, first_rows: int, cache: _Cache
    ) -> None:
        self.path = path
        self.layout = layout
        self._start = start
        self._cache = cache
        self.close: Close | None = None
        self.rows = 0
        self.last_time_ns = 0
        self._stop = first_rows
        self._positions = [Position(first_rows, 0, 0)]
        self._last_read = self._positions[0]

    def opening(self) -> bytes:
        """Its `Open` record."""
        return read_bytes(self.path, self._start, self._positions[0].offset)

    def add_rows(self, record: Record, stop: int) -> None:
        self.rows += record.rows
        self.last_time_ns, self._stop = record.time_ns, stop
        if stop - self._positions[-1].offset >= _SPACING_BYTES:
            self._positions.append(Position(stop, self.rows, record.time_ns))

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        """Rows `start` to `stop`, a few megabytes at a time."""
        stop = self.rows if stop is None else min(stop, self.rows)
        while start < stop:
            first_row, block = self._around(start, stop)
            if first_row < start or first_row + block.rows > stop:
                block = block.take(slice(start - first_row, stop - first_row))
            start += block.rows
            yield block

    def row_at(self, time_ns: int) -> int:
        """The first row whose time is `time_ns` or later."""
        later = bisect.bisect_left(self._positions, time_ns, lo=1, key=lambda p: p.time_ns)
        row = self._positions[later - 1].row
        stop = self._positions[later].row if later < len(self._positions) else self.rows
        return row + sum(int(np.searchsorted(b["time"], time_ns)) for b in self.blocks(row, stop))

    def _around(self, start: int, stop: int) -> tuple[int, Block]:
        """A block that holds row `start`, and the row with which it begins."""
        first_row, block = self._cache.get(self._start, (0, Block()))
        if not first_row <= start < first_row + block.rows:
            first = self._positions[bisect.bisect(self._positions, start, key=lambda p: p.row) - 1]
            if first.row < self._last_read.row <= start:
                first = self._last_read
            self._cache.clear()
            first_row, block = self._cache[self._start] = first.row, self._read(first, stop)
        return first_row, block

    def _read(self, first: Position, stop_row: int) -> Block:
        last = min(
            bisect.bisect_left(self._positions, stop_row, key=lambda p: p.row),
            bisect.bisect_left(self._positions, first.offset + BLOCK_BYTES, key=lambda p: p.offset),
        )
        stop = self._positions[last].offset if last < len(self._positions) else self._stop
        data = read_bytes(self.path, first.offset, stop)
        if len(data) < stop - first.offset:
            raise records.DamagedRecord(f"{self.path} is shorter than it was.")
        block, time_ns = _rows_in(self.layout, data)
        if not block.rows:
            raise records.DamagedRecord(f"{self.path} has fewer rows than it had.")
        self._last_read = Position(stop, first.row + block.rows, time_ns)
        return block


def _rows_in(layout: Layout, data: bytes) -> tuple[Block, int]:
    """And the last one's time."""
    if all(column.dtype != TEXT for column in layout.fields.values()):
        return bulk.gather_rows(layout, data)
    found = [record for record in records.split(data) if record.kind == Kind.BLOCK]
    return records.decode_rows(layout, found), found[-1].time_ns if found else 0


class StreamIndex:
    """Rows are verified only when they are read, so that opening a large journal is quick.

    `await_size(size, seconds)` is for a stream that is still being written. It waits at most so
    long for the file to grow past `size`, and returns how much of it has been acknowledged.
    """

    def __init__(self, path: Path, await_size: Callable[[int, float], int] | None = None) -> None:
        self.path = path
        self.size = 0
        self.segments: list[SegmentIndex] = []
        self.events: list[Event] = []
        self.memos: dict[str, Any] = {}
        self.sequences: dict[int, int] = {}  # The last one of each writer.
        self.last_writer = 0  # Or 0, if the open segment does not yet tell.
        self.rows = 0
        self.ended = False
        self._boundaries = [0]
        self._cache: _Cache = {}
        self._await_size = await_size
        if await_size is None and path.exists():
            self._scan(path.stat().st_size)

    @property
    def open_segment(self) -> SegmentIndex | None:
        return self.segments[-1] if self.segments and self.segments[-1].close is None else None

    def wait(self, seconds: float) -> bool:
        """Takes in what is new, waiting so long for it. Returns False if nothing more can come."""
        if self.ended or self._await_size is None:
            return False
        self._scan(self._await_size(self.size, seconds))
        return True

    def boundary(self, start: int, most_bytes: int) -> int:
        """Where whole records from `start` end: within `most_bytes`, or else as soon as known."""
        if self.size - start <= most_bytes:
            return self.size
        within = bisect.bisect(self._boundaries, start + most_bytes) - 1
        chosen = max(within, bisect.bisect(self._boundaries, start))
        return self._boundaries[chosen] if chosen < len(self._boundaries) else self.size

    def add(self, record: Record) -> None:
        start, self.size = self.size, self.size + record.size
        if self.size - self._boundaries[-1] >= _SPACING_BYTES:
            self._boundaries.append(self.size)
        if record.writer:
            self.sequences[record.writer], self.last_writer = record.sequence, record.writer
        if "remember" in record.meta:
            self.memos.update(record.meta["remember"])
        if record.kind == Kind.BLOCK:
            self.segments[-1].add_rows(record, self.size)
            self.rows += record.rows
            return
        match message := records.decode(record):
            case Open(layout):
                self.last_writer = record.writer
                self.segments.append(SegmentIndex(self.path, layout, start, self.size, self._cache))
            case Close():
                self.segments[-1].close = message
            case Event():
                self.events.append(message)
            case End():
                self.ended = True

    def _scan(self, stop: int) -> None:
        """Adds the whole records up to `stop`. A torn one at the end is left out."""
        needed = records.PREFIX_BYTES
        while self.size + needed <= stop:
            wanted = min(stop, self.size + max(needed, 2 * _SPACING_BYTES))
            chunk, at = memoryview(read_bytes(self.path, self.size, wanted)), 0
            if len(chunk) < needed:
                raise records.DamagedRecord(f"{self.path} is shorter than it was.")
            while at + (needed := records.head_bytes(chunk, at)) <= len(chunk):
                record = bulk.skim(chunk, at, _SPACING_BYTES) or records.peek(chunk, at)
                if self.size + record.size > stop:
                    return
                is_at_hand = record.raw and len(record.raw) == record.size
                if is_at_hand or record.kind != Kind.BLOCK:
                    record = records.peek(chunk, at, verify=True)
                self.add(record)
                at += record.size
