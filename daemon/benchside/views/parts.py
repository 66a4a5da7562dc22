"""A run's data as the views read it, whether it is in a journal, a draft or a file."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from benchside.journal.plan import Plan
from benchside.streams import Block, Close, Layout

T = TypeVar("T")

SMALL_ROW_VALUES = 64
CACHED = 80


class Part(ABC):
    """One segment. It may be growing, so what is worked out from its rows is kept and added to."""

    provisional = False

    def __init__(self, layout: Layout, rows: int, close: Close | None) -> None:
        self.layout = layout
        self.rows = rows
        self.close = close
        self._kept: dict[Hashable, Any] = {}

    @abstractmethod
    def blocks(self, start: int, stop: int, names: Sequence[str]) -> Iterator[Block]:
        """Rows with at least the fields `names`."""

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
            covering = (p for p in parts if index + 1 in p.layout.attributes.get("segments", ()))
            return next(covering, None)
        return parts[index] if index < len(parts) else None

    def alike(self, stream: str) -> list[Part]:
        """A stream's last segment with rows, and the earlier ones that have the same fields."""
        parts = [part for part in self.parts(stream) if part.rows]
        return [part for part in parts if part.layout.fields == parts[-1].layout.fields]

    def table(self, stream: str) -> Block:
        """The small fields of those segments."""
        return Block.concatenate([part.table() for part in self.alike(stream)])

    def input_of(self, stream: str, index: int) -> Part | None:
        """The segment from which a stage made its own segment `index`."""
        stage = self.plan.stages.get(stream)
        parts = self.parts(stage.input) if stage else ()
        return parts[index] if index < len(parts) else None

    def segment_name(self, stream: str, index: int) -> str:
        attributes = self.parts(stream)[index].layout.attributes
        return str(attributes.get("file", f"segment {index + 1}"))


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
    if stop == first:
        return None
    return part.kept((first, stop), lambda: _Share(part, first, stop - first))
