"""A run's streams, constants, segments and events as CSV tables."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benchside.recording import columns
from benchside.recording.export.cells import lines
from benchside.recording.reader import StoredRun
from benchside.recording.spreadsheets import csv_file, csv_line, write_csv
from benchside.recording.stored import StoredSegment
from benchside.streams import Array, Block, Layout
from benchside.streams.wording import with_unit

CELLS_AT_ONCE = 100_000

Numbered = Sequence[tuple[int, StoredSegment]]


def row_headings(layout: Layout) -> tuple[str, ...]:
    found = [] if "segment" in layout.fields else ["segment"]
    for name in columns.tabular(layout):
        column = layout.fields[name]
        if columns.is_time(layout, name):
            found += [name, "since_start (s)"] if _counts_seconds(layout, name) else [name]
        else:
            found += [with_unit(text, column.unit) for text in columns.headings(layout, name)]
    return tuple(found)


def write_rows(
    path: Path, segments: Numbered, start_ns: int, progress: Callable[[float], None]
) -> None:
    """`segments` have the same `row_headings`."""
    headings = row_headings(segments[0][1].layout)
    step = math.ceil(CELLS_AT_ONCE / len(headings))
    total, done = sum(segment.rows for _, segment in segments), 0
    with csv_file(path) as file:
        file.write(csv_line(headings))
        for number, segment in segments:
            for block in segment.blocks(names=columns.tabular(segment.layout)):
                for start in range(0, block.rows, step):
                    part = block.take(slice(start, start + step))
                    file.write(lines(list(_fields(segment.layout, number, part, start_ns))))
                progress((done := done + block.rows) / total)


def _fields(layout: Layout, number: int, block: Block, start_ns: int) -> Iterator[Array]:
    if "segment" not in layout.fields:
        yield np.full(block.rows, number)
    for name in columns.tabular(layout):
        is_time = columns.is_time(layout, name)
        yield block[name].view("datetime64[ns]") if is_time else block[name]
        if is_time and _counts_seconds(layout, name):
            yield (block[name] - start_ns) / 1e9


def _counts_seconds(layout: Layout, name: str) -> bool:
    return name == "time" and layout.continuous


def constant_table(layout: Layout, name: str) -> dict[tuple[str, ...], Array]:
    """Columns by their headings. The last dimension runs down, so a spectrum is a column."""
    constant = layout.constants[name]
    values, table = np.atleast_1d(constant.value), {}
    if axis := constant.axes and constant.axes[-1]:
        table[with_unit(axis, layout.constants[axis].unit),] = layout.constants[axis].value
    labels = columns.labels(layout, values.shape[:-1], constant.axes[:-1])
    headings = (with_unit(f"{name}[{text}]" if text else name, constant.unit) for text in labels)
    return table | {tuple(headings): values.reshape(-1, values.shape[-1]).T}


def constant_headings(layout: Layout, name: str) -> tuple[str, ...]:
    return ("segment", *(text for headings in constant_table(layout, name) for text in headings))


def write_constant(path: Path, segments: Numbered, name: str) -> None:
    """`segments` have the same `constant_headings`."""
    with csv_file(path) as file:
        file.write(csv_line(constant_headings(segments[0][1].layout, name)))
        for number, segment in segments:
            fields = list(constant_table(segment.layout, name).values())
            file.write(lines([np.full(len(fields[0]), number), *fields]))


def write_segments(path: Path, run: StoredRun, streams: Sequence[str]) -> None:
    rows = (
        (stream, number, s.attributes.get("file", ""), s.rows, s.status, s.reason)
        for stream in streams
        for number, s in enumerate(run[stream], 1)
    )
    write_csv(path, [("stream", "segment", "file", "rows", "status", "reason"), *rows])


def write_events(path: Path, run: StoredRun) -> None:
    rows = (
        (f"{np.datetime64(e.time_ns, 'ns')}Z", stream, e.level, e.kind, e.message)
        for stream, e in run.events
    )
    write_csv(path, [("time", "stream", "level", "kind", "message"), *rows])
