"""A run's data as the views read it, whether it is in a journal, a draft or a file."""

import functools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from benchside.journal.plan import Plan
from benchside.recording import StoredRun, StoredSegment, open_run
from benchside.streams import Block, Close, Layout

T = TypeVar("T")

SMALL_ROW_VALUES = 64
CACHED = 80


class Part:
    """One segment. It may be growing, so what is worked out from its rows is kept and added to."""

    provisional = False

    def __init__(self, layout: Layout, rows: int, close: Close | None) -> None:
        self.layout = layout
        self.rows = rows
        self.close = close
        self._kept: dict[Hashable, Any] = {}

    def blocks(self, start: int, stop: int, names: Sequence[str]) -> Iterator[Block]:
        """Rows with at least the fields `names`."""
        raise NotImplementedError

    def read(self, start: int, stop: int, names: Sequence[str] | None = None) -> Block:
        names = list(self.layout.fields) if names is None else names
        blocks = [self.layout.empty(), *self.blocks(max(start, 0), min(stop, self.rows), names)]
        return Block.concatenate([Block({n: block[n] for n in names}) for block in blocks])

    def table(self) -> Block:
        """All rows of the fields that are small."""
        fields = self.layout.fields.items()
        names = [name for name, column in fields if math.prod(column.shape) <= SMALL_ROW_VALUES]
        return self.reduced("table", names, lambda block: Block({n: block[n] for n in names}))

    def reduced(
        self, key: Hashable, names: Sequence[str], reduce: Callable[[Block], Block]
    ) -> Block:
        """`reduce` of every block, joined. It must keep the number of rows."""
        done: Block = self._kept.pop(key, None) or reduce(self.layout.empty())
        if done.rows < self.rows and len(done):
            done = Block.concatenate([done, *map(reduce, self.blocks(done.rows, self.rows, names))])
        return self.kept(key, lambda: done)

    def tail(self, rows: int) -> Block:
        """The last `rows` rows."""
        stop, block = self._kept.pop(("tail", rows), (0, self.layout.empty()))
        block = Block.concatenate([block, self.read(max(stop, self.rows - rows), self.rows)])
        return self.kept(("tail", rows), lambda: (self.rows, block.take(slice(-rows, None))))[1]

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gave for `key`, if that is among the last few asked for."""
        value: T = self._kept.pop(key) if key in self._kept else make()
        self._kept[key] = value
        if len(self._kept) > CACHED:
            del self._kept[next(iter(self._kept))]
        return value

    def forget(self) -> None:
        self._kept.clear()


@dataclass(frozen=True)
class RunData:
    plan: Plan
    parts: Callable[[str], Sequence[Part]]
    """A stream's segments: none, if the run has no such stream."""

    live: bool = False
    """Whether it is still recording, so that traces scroll and rows can be decided on."""

    def results(self, stream: str, index: int) -> dict[str, Part]:
        """The rows that the stages downstream have made of one segment, if any, nearest first."""
        found = {name: self.result(name, index) for name in self.plan.descendants(stream)}
        shares = {name: _share(part, index) for name, part in found.items() if part and part.rows}
        return {name: part for name, part in shares.items() if part}

    def result(self, stream: str, index: int) -> Part | None:
        """The stage's segment that covers its source's segment `index`, and perhaps others."""
        parts = self.parts(stream)
        if parts and "segments" in parts[-1].layout.attributes:
            return next(
                (p for p in parts if index + 1 in p.layout.attributes.get("segments", ())), None
            )
        return parts[index] if index < len(parts) else None

    def table(self, stream: str) -> Block:
        """The small fields of all of a stream's segments that are like its last."""
        parts = [part for part in self.parts(stream) if part.rows]
        return Block.concatenate(
            [p.table() for p in parts if p.layout.fields == parts[-1].layout.fields]
        )


class _Share(Part):
    """The rows that come from one segment, of a fit over several."""

    def __init__(self, whole: Part, first: int, rows: int) -> None:
        super().__init__(whole.layout, rows, whole.close)
        self.provisional, self._whole, self._first = whole.provisional, whole, first

    def blocks(self, start: int, stop: int, names: Sequence[str]) -> Iterator[Block]:
        return self._whole.blocks(self._first + start, self._first + stop, names)


def _share(part: Part, index: int) -> Part | None:
    if "segments" not in part.layout.attributes:
        return part
    if "segment" not in part.layout.fields:
        return None
    first, stop = map(int, part.table()["segment"].searchsorted([index + 1, index + 2]))
    return (
        part.kept((first, stop), lambda: _Share(part, first, stop - first))
        if stop > first
        else None
    )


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
