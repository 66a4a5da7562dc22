"""Which files a run is exported as. All are named before any is written."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

from benchside.recording import columns, maps
from benchside.recording.attributes import segment_name
from benchside.recording.export import tables, tiff
from benchside.recording.grid import NoGrid
from benchside.recording.names import plain_name
from benchside.recording.reader import StoredRun
from benchside.recording.stored import StoredSegment
from benchside.streams import TEXT, BenchsideError, Layout
from benchside.streams.errors import suggest
from benchside.streams.files import refuse_existing

FORMATS = ("csv", "tiff")
WINDOWS_DEVICE = re.compile(r"^(aux|con|nul|prn|com\d|lpt\d)(?=$|\.)", re.IGNORECASE)

Progress = Callable[[str, float | None], None]
Job = tuple[Path, Callable[[Path], None]]


@dataclass
class Export:
    files: list[Path] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def export_run(
    run: StoredRun,
    folder: Path,
    *,
    streams: Sequence[str] = (),
    formats: Collection[str] = FORMATS,
    step: float | None = None,
    progress: Progress = lambda *_: None,
) -> Export:
    """Writes into `folder`, unless one of the files is there already. By default all `streams`."""
    if unknown := [name for name in streams if name not in run]:
        raise BenchsideError(f'{run.path} has no stream "{unknown[0]}". {suggest(unknown[0], run)}')
    export, jobs = Export(), list[Job]()
    for stream in dict.fromkeys(streams or run):
        segments = [(number, s) for number, s in enumerate(run[stream], 1) if len(s)]
        if "csv" in formats:
            jobs += _tables(stream, segments, run.first_time_ns, progress)
        if "tiff" in formats:
            jobs += _maps(stream, segments, step, export.left_out)
            jobs += _images(stream, segments)
    if "csv" in formats and not streams:
        jobs.append((Path("run.segments.csv"), lambda p: tables.write_segments(p, run, list(run))))
        jobs.append((Path("run.events.csv"), lambda p: tables.write_events(p, run)))
    for name, _ in jobs:
        export.files.append(folder.joinpath(*(WINDOWS_DEVICE.sub(r"\1_", p) for p in name.parts)))
        refuse_existing(export.files[-1])
    for done, (path, (name, write)) in enumerate(zip(export.files, jobs, strict=True)):
        progress(name.parts[0], done / len(jobs))
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path)
    return export


def _tables(
    stream: str, segments: tables.Numbered, start_ns: int, progress: Progress
) -> Iterator[Job]:
    with_rows = [(n, s) for n, s in segments if s.rows and columns.tabular(s.layout)]
    for suffix, alike in _alike(with_rows, tables.row_headings):
        name = f"{stream}{suffix}.csv"
        told = partial(progress, name)
        yield (
            Path(name),
            partial(tables.write_rows, segments=alike, start_ns=start_ns, progress=told),
        )
    holders = defaultdict(list)
    for number, segment in segments:
        for name, constant in segment.layout.constants.items():
            if constant.value.size:
                holders[name].append((number, segment))
    for name, holding in holders.items():
        for suffix, alike in _alike(holding, partial(tables.constant_headings, name=name)):
            write = partial(tables.write_constant, segments=alike, name=name)
            yield Path(stream, f"{name}{suffix}.csv"), write


def _alike(
    segments: tables.Numbered, headings: Callable[[Layout], Hashable]
) -> Iterator[tuple[str, tables.Numbered]]:
    """Those with the same headings share a table. Several tables are named after their first."""
    groups = defaultdict(list)
    for number, segment in segments:
        groups[headings(segment.layout)].append((number, segment))
    for alike in groups.values():
        yield f".{segment_name(alike[0][0] - 1)}" if len(groups) > 1 else "", alike


def _maps(
    stream: str, segments: tables.Numbered, step: float | None, left_out: list[str]
) -> Iterator[Job]:
    for number, segment in segments:
        layout = segment.layout
        coordinates = maps.coordinates(layout)
        is_trace = layout.signal in coordinates  # Such as of a gaze.
        if segment.rows < 2 or is_trace or not set(coordinates) & set(maps.SPATIAL):
            continue
        names = [
            name
            for name in columns.tabular(layout)
            if name not in (*coordinates, "time", "segment") and layout.fields[name].dtype != TEXT
        ]
        file = PurePosixPath(str(segment.attributes.get("file", ""))).stem
        folder = Path(stream, _numbered(number, file) if len(segments) > 1 else "")
        for where in maps.planes(segment):
            plane = "".join(f".{key}_{value}" for key, value in where.items())
            try:
                grid = segment.grid(step=step, **where)
                if not grid.steps:
                    raise NoGrid(f"Its points are unevenly spaced. {maps.GIVE_A_STEP}")
            except BenchsideError as error:
                left_out.append(f"{stream}, segment {number}: {error}")
                continue
            for name in names:
                write = partial(tiff.write_map, segment=segment, name=name, grid=grid)
                yield folder / f"{name}{plane}.tif", write


def _images(stream: str, segments: tables.Numbered) -> Iterator[Job]:
    """Numbered through the stream, as the lines of its table are."""
    before = 0
    for _, segment in segments:
        fields = segment.layout.fields
        for name in (name for name, column in fields.items() if columns.is_image(column)):
            files = segment["file"] if "file" in fields else [""] * segment.rows
            for row, file in enumerate(files):
                stem = _numbered(before + row + 1, PurePosixPath(str(file)).stem)
                write = partial(_write_image, segment=segment, name=name, row=row)
                yield Path(stream, name, f"{stem}.tif"), write
        before += segment.rows


def _write_image(path: Path, segment: StoredSegment, name: str, row: int) -> None:
    known = segment.layout.fields.keys() & {"pixel_size_um", "full_scale"}
    tiff.write_image(path, segment.read(name, row), {n: segment.read(n, row) for n in known})


def _numbered(number: int, stem: str) -> str:
    return f"{number:05d}-{plain_name(stem)}".rstrip("-")
