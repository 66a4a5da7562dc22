"""From a journal to a file: the one road that sealing, recovery, snapshots and `analyze` share."""

import functools
import importlib.metadata
import json
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np

from benchside.journal.index import StreamIndex
from benchside.journal.plan import EVENTS, OPERATOR_STREAMS
from benchside.journal.run import Journal, RunInfo
from benchside.recording.attributes import FORMAT_VERSION, segment_name, write_attributes
from benchside.recording.checksums import CHECKSUMS, CRC32, append_checksum
from benchside.recording.datasets import THREADS, write_array
from benchside.recording.segments import write_segment
from benchside.streams import TEXT
from benchside.streams.files import refuse_existing, whole_file

LIBVER = ("v108", "v110")
LIBRARIES = ("benchside", "numpy", "scipy", "numba", "h5py", "pyzmq")


def local_time(time_ns: int) -> datetime:
    return datetime.fromtimestamp(time_ns / 1e9, UTC).astimezone()


def write_run(
    journal: Journal,
    path: Path,
    progress: Callable[[float], None] = lambda _: None,
    index: Callable[[Path], StreamIndex] = StreamIndex,
) -> None:
    """Writes `path.partial` and renames it, so that a file under its final name is always whole.

    A caller that has indexed some streams already passes its cached `index`, to save a scan.
    """
    refuse_existing(path)
    info = journal.info
    sources = [
        *info.plan.sources,
        *(name for name in journal.sources() if name not in OPERATOR_STREAMS),
    ]
    names = dict.fromkeys([*sources, *info.plan.stages, *OPERATOR_STREAMS])
    streams = {name: index(journal.path(name)) for name in names}
    segments = [segment for stream in streams.values() for segment in stream.segments]
    total, done = sum(s.rows * s.layout.row_bytes for s in segments), 0

    def advance(size: int) -> None:
        nonlocal done
        progress((done := done + size) / total)

    with whole_file(path) as partial:
        with (
            h5py.File(partial, "x", libver=LIBVER, track_order=True, locking=False) as file,
            ThreadPoolExecutor(THREADS) as pool,
        ):
            entry = _write_head(file, info, pool)
            for name, stream in streams.items():
                if name != EVENTS:
                    _write_stream(entry, name, stream, pool, advance)
            _write_events(_group(entry, EVENTS, "NXcollection"), streams, pool)
        append_checksum(partial)


def _write_stream(
    entry: h5py.Group,
    name: str,
    stream: StreamIndex,
    pool: ThreadPoolExecutor,
    advance: Callable[[int], None],
) -> None:
    group = _group(entry, name, "NXsubentry")
    for index, segment in enumerate(stream.segments):
        label, layout = segment_name(index), segment.layout
        write_segment(group.create_group(label, track_order=True), segment, pool, advance)
        if segment.rows and layout.signal and layout.fields[layout.signal].dtype != TEXT:
            group.attrs.setdefault("default", label)
            entry.attrs.setdefault("default", name)


def _group(parent: h5py.Group, name: str, nexus_class: str) -> h5py.Group:
    group = parent.create_group(name, track_order=True)
    write_attributes(group, NX_class=nexus_class)
    return group


def _write_head(file: h5py.File, info: RunInfo, pool: ThreadPoolExecutor) -> h5py.Group:
    write_attributes(
        file,
        NX_class="NXroot",
        default="entry",
        creator="benchside",
        format_version=FORMAT_VERSION,
        run_id=info.id,
        run_name=info.name,
        start_time=local_time(info.started_ns).isoformat(),
        end_time=local_time(info.ended_ns).isoformat(),
        end_reason=info.end_reason,
        **{CHECKSUMS: CRC32},
    )
    entry = _group(file, "entry", "NXentry")
    write_attributes(entry, **info.metadata)
    provenance = _group(entry, "provenance", "NXcollection")
    texts = {
        "configuration": info.plan.text,
        "plan": info.plan.model_dump_json(exclude={"text"}, indent=1),
        "versions": json.dumps(versions(), indent=1),
    }
    for name, text in texts.items():
        write_array(provenance, name, np.array(text, object), pool)
    return entry


@functools.cache
def versions() -> dict[str, str]:
    """Of Python, the main libraries, and each package that brings a driver or a stage."""
    libraries = {name: importlib.metadata.version(name) for name in LIBRARIES}
    points = importlib.metadata.entry_points()
    plugins = (
        p for kind in ("drivers", "stages") for p in points.select(group=f"benchside.{kind}")
    )
    libraries |= {package.name: package.version for package in {p.dist for p in plugins if p.dist}}
    return libraries | {"python": platform.python_version(), "hdf5": h5py.version.hdf5_version}


def _write_events(
    group: h5py.Group, streams: dict[str, StreamIndex], pool: ThreadPoolExecutor
) -> None:
    found = [("" if n == EVENTS else n, e) for n, stream in streams.items() for e in stream.events]
    found.sort(key=lambda pair: pair[1].time_ns)
    times = write_array(group, "time", np.array([e.time_ns for _, e in found], np.int64), pool)
    times.attrs["units"] = "ns"
    times.make_scale("time")
    texts = {"stream": [stream for stream, _ in found]}
    texts |= {name: [getattr(e, name) for _, e in found] for name in ("level", "kind", "message")}
    for name, values in texts.items():
        write_array(group, name, np.array(values, object), pool).dims[0].attach_scale(times)
