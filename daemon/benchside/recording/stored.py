"""A stored segment, and the forms in which it can be read."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import h5py

from benchside.recording import frames
from benchside.recording.attributes import read_attributes
from benchside.recording.grid import Grid
from benchside.recording.lazy import LazyArray, is_text, read
from benchside.recording.maps import find_grid
from benchside.streams import TEXT, Array, BenchsideError, Block, Column, Constant, Layout, Status
from benchside.streams.errors import suggest
from benchside.streams.outlet import BLOCK_BYTES

if TYPE_CHECKING:
    import pandas
    import xarray


class StoredSegment(Mapping[str, Array]):
    """Indexing reads a whole field or constant. `lazy`, `read` and `blocks` read less."""

    def __init__(self, group: h5py.Group) -> None:
        self._group = group
        self.rows = int(group.attrs["rows"])
        self.status = Status(group.attrs["status"])
        self.reason: str = group.attrs["reason"]

    def __getitem__(self, name: str) -> Array:
        return self.read(name, ())

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __repr__(self) -> str:
        return f"<Segment of {self.rows} rows, {self.status}: {', '.join(self) or self.reason}>"

    @cached_property
    def attributes(self) -> dict[str, Any]:
        return read_attributes(self._group)

    @cached_property
    def layout(self) -> Layout:
        fields, constants = {}, {}
        for name in self:
            dataset = self._group[name]
            attrs = dataset.attrs
            about = attrs.get("units", ""), tuple(attrs.get("axis_names", ()))
            if attrs["role"] == "field":
                dtype = TEXT if is_text(dataset) else dataset.dtype.name
                fields[name] = Column(
                    dtype, dataset.shape[1:], *about, attrs.get("description", "")
                )
            else:
                constants[name] = Constant(read(dataset), *about, attrs.get("description", ""))
        attrs = self._group.attrs
        signal, continuous = attrs.get("signal", ""), bool(attrs["continuous"])
        return Layout(fields, constants, self.attributes, signal, continuous)

    def read(self, name: str, rows: Any) -> Array:
        """Part of a field, such as `read("intensity", slice(100))`."""
        return read(self._dataset(name), rows)

    def lazy(self, name: str) -> LazyArray:
        """A field or constant that is read when, and as far as, it is indexed."""
        return LazyArray(self._dataset(name))

    def blocks(
        self, start: int = 0, stop: int | None = None, names: Sequence[str] | None = None
    ) -> Iterator[Block]:
        """Rows `start` to `stop` of the fields `names`, a few megabytes at a time."""
        fields = {n: c for n, c in self.layout.fields.items() if names is None or n in names}
        step = max(1, BLOCK_BYTES // max(1, sum(column.row_bytes for column in fields.values())))
        stop = self.rows if stop is None else min(stop, self.rows)
        for first in range(start, stop, step):
            rows = slice(first, min(first + step, stop))
            yield Block({name: self.read(name, rows) for name in fields})

    def grid(self, *, step: float | None = None, **where: float) -> Grid:
        """Where a map's points lie. `where` chooses one map of several: `segment=2` or `z=1.5`."""
        return find_grid(self, step, where)

    def cube(self, name: str = "", *, step: float | None = None, **where: float) -> Array:
        """A field, by default the main one, as (y, x) or (y, x, channel) on `grid`."""
        grid = self.grid(step=step, **where)
        self.layout.column(name := name or self.layout.signal)  # A constant has no place on it.
        return grid.spread(self[name])

    def to_pandas(self, *names: str) -> "pandas.DataFrame":
        """The fields `names`, by default all but images, with a column for each value of a row."""
        return frames.segment_table(self, names)

    def to_xarray(self, *names: str, grid: Grid | None = None) -> "xarray.Dataset":
        """The fields and constants `names`, by default all, with their axes and units."""
        return frames.segment_dataset(self, names, grid)

    @cached_property
    def _names(self) -> list[str]:
        """Without the counts that only serve as scales. Opening each dataset would be slow."""
        group = self._group
        return [n for n in group if h5py.h5a.exists(group.id, b"role", obj_name=n.encode())]

    def _dataset(self, name: str) -> h5py.Dataset:
        if not self._group:
            raise BenchsideError("The run is closed. Read a segment within its `with` block.")
        if name not in self._group:
            why = self.reason if not len(self) else suggest(name, self)
            raise KeyError(f'The segment is {self.status} and has no "{name}". {why}')
        return self._group[name]


class StoredStream(list[StoredSegment]):
    """A stream's segments, in order."""

    def to_pandas(self, *names: str) -> "pandas.DataFrame":
        """All rows as one table, whose column `segment` counts the segments from 1."""
        return frames.stream_table(self, names)
