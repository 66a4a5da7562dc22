"""A sealed run, as the views read it."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from benchside.recording import StoredRun, StoredSegment, open_run
from benchside.streams import Block, Close
from benchside.views.parts import Part, RunData


class _StoredPart(Part):
    def __init__(
        self, segment: StoredSegment, reopen: Callable[[], AbstractContextManager[StoredSegment]]
    ) -> None:
        super().__init__(segment.layout, segment.rows, Close(segment.status, segment.reason))
        self._reopen = reopen

    def blocks(self, start: int, stop: int, names: Sequence[str]) -> Iterator[Block]:
        with self._reopen() as segment:
            segment.layout = self.layout  # Which is slow to read again.
            yield from segment.blocks(start, stop, names)


def stored_run(file: Path | StoredRun) -> RunData:
    """Given a path it holds no file open, which on Windows would keep the user from moving it."""

    def opened() -> AbstractContextManager[StoredRun]:
        return open_run(file) if isinstance(file, Path) else nullcontext(file)

    @contextmanager
    def segment(stream: str, index: int) -> Iterator[StoredSegment]:
        with opened() as run:
            yield run.segment(stream, index)

    @functools.cache
    def parts(stream: str) -> list[Part]:
        with opened() as run:
            stored = enumerate(run.get(stream, ()))
            return [_StoredPart(s, functools.partial(segment, stream, i)) for i, s in stored]

    with opened() as run:
        return RunData(run.plan, parts)
