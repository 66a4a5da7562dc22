"""A run's data as the views read it, whether it is in a journal, a draft or a file."""

import functools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from benchside.journal.plan import Plan
from benchside.recording import StoredSegment, open_run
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
        """What the stages downstream have made of one segment, if anything, nearest first."""
        parts = {
            name: self.parts(name)[index : index + 1] for name in self.plan.descendants(stream)
        }
        return {
            name: part
            for name, found in parts.items()
            for part in found
            if part.rows and "segments" not in part.layout.attributes
        }

    def table(self, stream: str) -> Block:
        """The small fields of all of a stream's segments that are like its last."""
        parts = [part for part in self.parts(stream) if part.rows]
        return Block.concatenate(
            [p.table() for p in parts if p.layout.fields == parts[-1].layout.fields]
        )


class _StoredPart(Part):
    """Holds no file open, which on Windows would keep the user from moving it."""

    def __init__(self, path: Path, stream: str, index: int, segment: StoredSegment) -> None:
        super().__init__(segment.layout, segment.rows, Close(segment.status, segment.reason))
        self._path, self._stream, self._index = path, stream, index

    def blocks(self, start: int, stop: int, names: Sequence[str]) -> Iterator[Block]:
        with open_run(self._path) as run:
            yield from run[self._stream][self._index].blocks(start, stop, names)


def stored_run(path: Path) -> RunData:
    @functools.cache
    def parts(stream: str) -> list[Part]:
        with open_run(path) as run:
            return [_StoredPart(path, stream, i, s) for i, s in enumerate(run.get(stream, ()))]

    with open_run(path) as run:
        return RunData(run.plan, parts)
