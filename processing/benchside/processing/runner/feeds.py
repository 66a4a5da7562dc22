"""Feeds: what the runner needs of a stream that it reads."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from benchside.streams import Block, Close, Layout, Segment

IDLE_S = 5.0


class FeedSegment(Protocol):
    layout: Layout
    rows: int
    close: Close | None
    last_time_ns: int

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]: ...

    def row_at(self, time_ns: int) -> int: ...


class Feed(Protocol):
    @property
    def segments(self) -> Sequence[FeedSegment]: ...

    def wait(self, seconds: float) -> bool:
        """Takes in what is new, waiting so long for it. Returns False if nothing more can come."""


def await_segment(feed: Feed, index: int) -> FeedSegment | None:
    while index >= len(feed.segments):
        if not feed.wait(IDLE_S):
            return None
    return feed.segments[index]


def follow(
    feed: Feed, segment: FeedSegment, start: int = 0, *, patience_s: float = IDLE_S
) -> Iterator[Block]:
    """A segment's rows as they come, and an empty block whenever `patience_s` pass without any."""
    while True:
        while start < segment.rows:
            for block in segment.blocks(start):
                start += block.rows
                yield block
        if segment.close is not None or not feed.wait(patience_s):
            return
        if start >= segment.rows and segment.close is None:
            yield Block()


class _MemorySegment:
    def __init__(self, segment: Segment, block_rows: int | None) -> None:
        self.layout = segment.layout
        self.rows = segment.rows
        self.close: Close | None = Close(segment.status, segment.reason)
        self.last_time_ns = int(segment["time"][-1]) if self.rows and "time" in segment.block else 0
        self._block = segment.block
        self._block_rows = block_rows or max(self.rows, 1)

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        stop = self.rows if stop is None else min(stop, self.rows)
        for first in range(start, stop, self._block_rows):
            yield self._block.take(slice(first, min(first + self._block_rows, stop)))

    def row_at(self, time_ns: int) -> int:
        return int(np.searchsorted(self._block["time"], time_ns)) if self.rows else 0


class MemoryFeed:
    """A finished stream in memory, given out `block_rows` at a time."""

    def __init__(self, segments: Sequence[Segment], block_rows: int | None = None) -> None:
        self.segments = [_MemorySegment(segment, block_rows) for segment in segments]

    def wait(self, seconds: float) -> bool:
        return False


class SoFar:
    """A growing stream, as if it had no more to come. Drafts read through it, so as not to wait."""

    def __init__(self, feed: Feed) -> None:
        feed.wait(0)
        self.segments = feed.segments

    def wait(self, seconds: float) -> bool:
        return False
