"""Reading a run's file: `run[stream][segment][field]`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from benchside.journal.plan import EVENTS, Plan
from benchside.recording.attributes import FORMAT_VERSION, read_attributes, segment_name
from benchside.streams import (
    TEXT,
    Array,
    BenchsideError,
    Block,
    Column,
    Constant,
    Event,
    Layout,
    Status,
)
from benchside.streams.errors import suggest
from benchside.streams.outlet import BLOCK_BYTES


def _is_text(dataset: h5py.Dataset) -> bool:
    return h5py.check_string_dtype(dataset.dtype) is not None


def _read(dataset: h5py.Dataset, rows: Any = ()) -> Array:
    if _is_text(dataset):
        return np.asarray(dataset.asstr()[rows], object)
    return np.asarray(dataset[rows])


class StoredSegment(Mapping[str, Array]):
    """Indexing reads a whole field or constant. `read` and `blocks` read less at a time."""

    def __init__(self, group: h5py.Group) -> None:
        self._group = group
        self.rows = int(group.attrs["rows"])
        self.status = Status(group.attrs["status"])
        self.reason: str = group.attrs["reason"]

    def __getitem__(self, name: str) -> Array:
        return self.read(name, ())

    def __iter__(self) -> Iterator[str]:
        return (name for name, dataset in self._group.items() if "role" in dataset.attrs)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return name in list(self)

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
                dtype = TEXT if _is_text(dataset) else dataset.dtype.name
                fields[name] = Column(
                    dtype, dataset.shape[1:], *about, attrs.get("description", "")
                )
            else:
                constants[name] = Constant(_read(dataset), *about, attrs.get("description", ""))
        attrs = self._group.attrs
        signal, continuous = attrs.get("signal", ""), bool(attrs["continuous"])
        return Layout(fields, constants, self.attributes, signal, continuous)

    def read(self, name: str, rows: Any) -> Array:
        """Part of a field, such as `read("intensity", slice(100))`."""
        if name not in self._group:
            why = self.reason if not len(self) else suggest(name, self)
            raise KeyError(f'The segment is {self.status} and has no "{name}". {why}')
        return _read(self._group[name], rows)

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


class StoredRun(Mapping[str, list[StoredSegment]]):
    """Maps each stream's name to its segments."""

    def __init__(self, path: Path, file: h5py.File) -> None:
        self.path = path
        self._file = file
        self._entry = file["entry"]
        self.id: str = file.attrs["run_id"]
        self.name: str = file.attrs["run_name"]
        self.started = datetime.fromisoformat(file.attrs["start_time"])
        self.ended = datetime.fromisoformat(file.attrs["end_time"])
        self.end_reason: str = file.attrs["end_reason"]
        self.metadata: dict[str, str] = {
            key: value
            for key, value in self._entry.attrs.items()
            if key not in ("NX_class", "default")
        }
        self._streams: dict[str, list[StoredSegment]] = {}

    def __enter__(self) -> "StoredRun":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getitem__(self, stream: str) -> list[StoredSegment]:
        if stream not in self._streams:
            if stream not in list(self):
                raise KeyError(
                    f'{self.path.name} has no stream "{stream}". {suggest(stream, self)}'
                )
            self._streams[stream] = [StoredSegment(g) for g in self._entry[stream].values()]
        return self._streams[stream]

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._entry if name not in (EVENTS, "provenance"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<Run {self.path.name}: {', '.join(self) if self._file else 'closed'}>"

    @cached_property
    def plan(self) -> Plan:
        """The configuration: its `text`, and its settings with the defaults filled in."""
        provenance = self._entry["provenance"]
        text = provenance["configuration"].asstr()[()]
        return Plan.model_validate(json.loads(provenance["plan"][()]) | {"text": text})

    @property
    def versions(self) -> dict[str, str]:
        """Of Benchside, Python and the main libraries, when the file was written."""
        return dict(json.loads(self._entry["provenance"]["versions"][()]))

    @property
    def sources(self) -> list[str]:
        """The streams that were recorded rather than computed."""
        return [name for name in self if name not in self.plan.stages]

    @cached_property
    def events(self) -> list[tuple[str, Event]]:
        """In order of time, each with its stream, or "" for the daemon's own."""
        names = ("stream", "time", "level", "kind", "message")
        columns = [_read(self._entry[EVENTS][name]).tolist() for name in names]
        return [(stream, Event(*rest)) for stream, *rest in zip(*columns, strict=True)]

    def segment(self, stream: str, index: int) -> StoredSegment:
        """`self[stream][index]`, without looking at the stream's other segments."""
        return StoredSegment(self._entry[stream][segment_name(index)])

    def close(self) -> None:
        self._file.close()


def open_run(path: str | Path) -> StoredRun:
    path = Path(path)
    path.open("rb").close()  # For the plain error, if it is missing or forbidden.
    try:
        file = h5py.File(path, "r")
    except OSError:
        raise BenchsideError(f"{path} is not an HDF5 file, or not all of one.") from None
    version = file.attrs.get("format_version") if "run_id" in file.attrs else None
    if version != FORMAT_VERSION:
        file.close()
        newer = f"{path} has format {version}, which needs a newer Benchside."
        raise BenchsideError(newer if version else f"{path} is not a Benchside run.")
    return StoredRun(path, file)
