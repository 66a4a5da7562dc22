"""Reading a run's file: `run[stream][segment][field]`."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path

import h5py

from benchside.journal.plan import EVENTS, Plan
from benchside.recording.attributes import FORMAT_VERSION, segment_name
from benchside.recording.lazy import read
from benchside.recording.stored import StoredSegment, StoredStream
from benchside.streams import BenchsideError, Event
from benchside.streams.errors import explain, suggest
from benchside.streams.validation import valid_part


class StoredRun(Mapping[str, StoredStream]):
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
        self._streams: dict[str, StoredStream] = {}

    def __enter__(self) -> "StoredRun":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getitem__(self, stream: str) -> StoredStream:
        if stream not in self._streams:
            if stream not in list(self):
                raise KeyError(
                    f'{self.path.name} has no stream "{stream}". {suggest(stream, self)}'
                )
            self._streams[stream] = StoredStream(map(StoredSegment, self._entry[stream].values()))
        return self._streams[stream]

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._entry if name not in (EVENTS, "provenance"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<Run {self.path.name}: {', '.join(self) if self._file else 'closed'}>"

    @cached_property
    def plan(self) -> Plan:
        """The configuration: its `text`, and its settings with the defaults filled in.

        Tables that only a later release knows are left out of the settings.
        """
        provenance = self._entry["provenance"]
        text = provenance["configuration"].asstr()[()]
        return valid_part(Plan, json.loads(provenance["plan"][()]), text=text)[0]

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
        columns = [read(self._entry[EVENTS][name]).tolist() for name in names]
        return [(stream, Event(*rest)) for stream, *rest in zip(*columns, strict=True)]

    @cached_property
    def first_time_ns(self) -> int:
        """The time of the earliest row, or 0. Rows from files can be older than the run."""
        segments = (segment for name in self.sources for segment in self[name] if segment.rows)
        return min((int(s.read("time", 0)) for s in segments if "time" in s), default=0)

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
    except OSError as error:
        if "unable to lock" in str(error):
            raise BenchsideError(f"{path} is open for writing in another program.") from None
        raise BenchsideError(f"{path} is not an HDF5 file, or not all of one.") from None
    try:
        version = file.attrs["format_version"] if "run_id" in file.attrs else None
        if version == FORMAT_VERSION:
            return StoredRun(path, file)
        problem = f"has format {version}, which needs a newer Benchside"
        problem = problem if version else "is not a Benchside run"
    except Exception as error:  # h5py has no one type of error for damage.
        problem = f"is damaged ({explain(error)})"
    file.close()
    raise BenchsideError(f"{path} {problem}.")
