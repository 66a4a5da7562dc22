"""A stage's view of its run: reading streams back, and talking to the operator."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from benchside.processing.runner.feeds import IDLE_S, Feed, FeedSegment, await_segment, follow
from benchside.processing.runner.host import Host
from benchside.streams import BenchsideError, Block, Close, Column, Layout, Outlet, Segment, Status

log = logging.getLogger(__name__)

SEGMENT = Column("int32", description="The source's segment that the row came from, from 1")


def numbered(block: Block, index: int) -> Block:
    return block.replace(segment=np.full(block.rows, index + 1, np.int32))


class RunContext:
    """Implements `stage.Context` for the instance that makes output segment `index`."""

    def __init__(self, host: Host, name: str, index: int, out: Outlet | None) -> None:
        self.host = host
        self.name = name
        self.index = index
        self.out = out  # None in a draft, which leaves no trace.
        self.upstream = host.upstream(name)
        self.covers: list[int] = []  # The source's segments behind this one.
        self.subject = ""  # What a message begins with, to say which file it is about.
        self.rows = 0
        self.drafting = False
        self._read_whole: dict[str, int] = {}
        self._logged = ""

    def layout(self, stream: str) -> Layout:
        layout = next((segment.layout for _, segment in self._corresponding(stream)), Layout())
        return layout.replace(segment=SEGMENT) if self._gathers(stream) else layout

    def replay(self, stream: str) -> Iterator[Block]:
        remaining, gathers = self.rows, self._gathers(stream)
        for index, segment in self._corresponding(stream) if remaining else ():
            for block in follow(self._feed(stream), segment):
                if block.rows:
                    block = block.take(slice(remaining))
                    yield numbered(block, index) if gathers else block
                    if not (remaining := remaining - block.rows):
                        return

    def ahead(self) -> Iterator[Block]:
        stream = self.upstream[0]
        for _, segment in self._corresponding(stream):
            yield from (block for block in follow(self._feed(stream), segment) if block.rows)

    def between(self, stream: str, start_ns: int, stop_ns: int) -> Segment:
        feed = self._feed(stream)
        before = Close(Status.CONTINUED, f'"{stream}" had not begun in this run.')
        layout, index = Layout(), 0
        while segment := await_segment(feed, index):
            while segment.close is None and segment.last_time_ns < stop_ns and feed.wait(IDLE_S):
                pass
            layout = segment.layout
            if segment.rows and segment.last_time_ns >= start_ns:
                first, last = segment.row_at(start_ns), segment.row_at(stop_ns)
                block = Block.concatenate([layout.empty(), *segment.blocks(first, last)])
                if segment.row_at(start_ns + 1) == 0:
                    return Segment(layout, block, before.status, before.reason)
                if segment.last_time_ns >= stop_ns:
                    return Segment(layout, block)
                cut = _break_after(segment, stream)
                return Segment(layout, block, cut.status, cut.reason)
            before, index = _break_after(segment, stream), index + 1
        return Segment(layout, layout.empty(), before.status, before.reason)

    def everything(self, stream: str) -> Block:
        feed = self._feed(stream)
        feed.wait(0)
        while not self.drafting and feed.wait(IDLE_S):
            pass
        rows = Block.concatenate([block for segment in feed.segments for block in segment.blocks()])
        self._read_whole[stream] = rows.rows
        return rows

    def has_news(self) -> bool:
        """Whether a stream that was read with `everything` has grown since."""
        for stream, rows in self._read_whole.items():
            (feed := self._feed(stream)).wait(0)
            if sum(segment.rows for segment in feed.segments) > rows:
                return True
        return False

    def report(self, message: str, *, quiet: bool = False) -> None:
        if self.out is None:
            return
        self.out.report("working", message)
        is_told = message == self._logged or self._warned(message) in self.out.ledger
        if not (quiet or self.drafting or is_told):
            log.info("%s: %s%s", self.name, self.subject, message)
            self._logged = message

    def warn(self, kind: str, message: str) -> None:
        key = self._warned(message)
        if self.out and not self.drafting and key not in self.out.ledger:
            self.out.event("warning", kind, self.subject + message, remember={key: True})

    def _warned(self, message: str) -> str:
        """The ledger's key for a warning, which keeps a replay from repeating it."""
        return f"{self.index} {message}"

    def _feed(self, stream: str) -> Feed:
        if stream not in (*self.upstream, *self.host.stages[self.name].settings.reads()):
            raise BenchsideError(f'The stage reads "{stream}" without naming it in `reads`.')
        return self.host.feed(stream)

    def _gathers(self, stream: str) -> bool:
        return self.host.is_merged(self.name) and not self.host.is_merged(stream)

    def _corresponding(self, stream: str) -> Iterator[tuple[int, FeedSegment]]:
        indices: Sequence[int] = self.covers if self._gathers(stream) else [self.index]
        for index in indices:
            if segment := await_segment(self._feed(stream), index):
                yield index, segment


def _break_after(segment: FeedSegment, stream: str) -> Close:
    if segment.close and segment.close.status != Status.COMPLETE:
        return segment.close
    return Close(Status.STOPPED, f'"{stream}" ended.')
