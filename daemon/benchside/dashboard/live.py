"""A run that is not sealed yet, as the views read it: from its journal and the hub's drafts."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchside.journal.index import SegmentIndex, StreamIndex
from benchside.journal.plan import Plan
from benchside.journal.run import stream_path
from benchside.streams import Block, Close, Segment
from benchside.views import Part, RunData


class _JournalPart(Part):
    def __init__(self, segment: SegmentIndex) -> None:
        super().__init__(segment.layout, segment.rows, segment.close)
        self._segment = segment

    def blocks(self, start: int, stop: int, names: Sequence[str]) -> Iterator[Block]:
        return self._segment.blocks(start, stop)


class _DraftPart(Part):
    provisional = True

    def __init__(self, draft: Segment) -> None:
        super().__init__(draft.layout, draft.rows, Close(draft.status, draft.reason))
        self._block = draft.block

    def blocks(self, start: int, stop: int, names: Sequence[str]) -> Iterator[Block]:
        yield self._block.take(slice(start, max(start, stop)))


class LiveRun:
    """For one thread at a time. It keeps what it has read, and reads only what is new."""

    def __init__(self, plan: Plan, journal: Path) -> None:
        self._plan = plan
        self._journal = journal
        self._sizes: Mapping[str, int] = {}
        self._streams: dict[str, tuple[StreamIndex, list[Part]]] = {}

    def data(self, sizes: Mapping[str, int], drafts: Mapping[str, Segment], live: bool) -> RunData:
        """The run as far as `sizes`. A stream's draft stands in for its next segment."""
        self._sizes = sizes

        @functools.cache
        def parts(stream: str) -> list[Part]:
            stored = self._stored(stream)
            return [*stored, _DraftPart(drafts[stream])] if stream in drafts else stored

        return RunData(self._plan, parts, live)

    def _stored(self, stream: str) -> list[Part]:
        if stream not in self._streams:
            path = stream_path(self._journal, stream)
            self._streams[stream] = StreamIndex(path, lambda *_: self._sizes.get(stream, 0)), []
        index, parts = self._streams[stream]
        index.wait(0)
        parts += map(_JournalPart, index.segments[len(parts) :])
        for part, segment in zip(parts, index.segments, strict=True):
            part.rows, part.close = segment.rows, segment.close
        return parts
