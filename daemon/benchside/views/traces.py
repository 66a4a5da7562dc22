"""Signals over time: the last seconds while they are recorded, and the whole run afterwards."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from benchside.streams import TEXT, Array, Block, Layout
from benchside.streams.operator import MARKS
from benchside.streams.wording import joined
from benchside.views import colours, points
from benchside.views.axes import axis_of, plain_range
from benchside.views.kinds import MOST_CHANNELS, are_events, has_excerpts, has_spectra
from benchside.views.panels import Lines, Panel, Series, label
from benchside.views.parts import Part, RunData

WINDOW_S = 10
FEWEST_ROWS = 200
MOST_ROWS = 50_000
POINTS = 2400
MOST_PLOTS = 4
MOST_MARKERS = 60


def channels(layout: Layout) -> list[str]:
    """The fields that can be drawn against time."""
    return [
        name
        for name, column in layout.fields.items()
        if name not in ("time", "segment")
        and column.unit != "ns"
        and column.dtype != TEXT
        and len(column.shape) < 2
    ]


def view(run: RunData, stream: str, index: int) -> list[Panel]:
    part = run.parts(stream)[index]
    layout, panels = part.layout, list[Panel]()
    names = [
        name
        for name in channels(layout)
        if name == layout.signal or math.prod(layout.fields[name].shape) <= MOST_CHANNELS
    ]
    if has_spectra(layout):
        names = [name for name in names if name != layout.signal]
        panels.append(points.spectrum(part, part.rows - 1, f"{stream}: the latest"))
    elif has_excerpts(layout):
        panels.append(_latest_excerpt(part, stream))
    return panels + _over_time(run, stream, part, names) if names else panels


def _latest_excerpt(part: Part, stream: str) -> Lines:
    layout, name = part.layout, part.layout.signal
    x, x_label = axis_of(layout, name, dimension=0)
    samples = part.read(part.rows - 1, part.rows, [name])[name].reshape(len(x), -1)
    series, left_out = _series(_entries(layout, name, samples))
    return Lines(
        title=f"{stream}: the latest",
        caption=f"Not shown: {left_out}." if left_out else "",
        x=x,
        x_label=x_label,
        y_label=label(name, layout.fields[name].unit),
        series=series,
    )


def _over_time(run: RunData, stream: str, part: Part, names: list[str]) -> list[Panel]:
    layout = part.layout
    scrolls = run.live and "time" in layout.fields
    alike = [p for p in run.parts(stream) if p.rows and p.layout.fields == layout.fields]
    rows = _recent(part, names) if scrolls else _whole(alike, names)
    if "time" in layout.fields:
        origin_ns = int(rows["time"][-1 if scrolls else 0])
        x, x_label = (rows["time"] - origin_ns) / 1e9, "time (s)"
        markers = [((t - origin_ns) / 1e9, text) for t, text in _markers(run, stream)]
    else:
        x, x_label, markers = rows["time"], "row", []
    markers = [marker for marker in markers if x[0] <= marker[0] <= x[-1]]

    groups, panels = _by_unit(layout, names), list[Panel]()
    for group in groups[:MOST_PLOTS]:
        is_first = not panels
        series, left_out = _series(
            [e for name in group for e in _entries(layout, name, rows[name])]
        )
        if is_first:
            left_out = joined(", ", *itertools.chain(*groups[MOST_PLOTS:]), left_out)
        limits = None if scrolls else plain_range(np.array([curve.y for curve in series]))
        off_scale = "A few values are off the scale." if limits else ""
        panels.append(
            Lines(
                title=f"{stream}: {', '.join(map(label, group))}",
                caption=joined(" ", off_scale, f"Not shown: {left_out}." if left_out else ""),
                size="wide",
                short=not is_first,
                x=x,
                x_label=x_label,
                y_label=layout.fields[group[0]].unit or label(group[0]),
                y_range=limits,
                series=series,
                markers=markers if is_first and len(markers) <= MOST_MARKERS else [],
            )
        )
    return panels


def _by_unit(layout: Layout, names: list[str]) -> list[list[str]]:
    """The fields that share a plot. A trigger has the unit of the signals, but not their range."""
    groups = defaultdict(list)
    for name in names:
        unit = layout.fields[name].unit
        is_alone = not unit or name == "trigger"
        groups[unit, name if is_alone else ""].append(name)
    return list(groups.values())


def _entries(layout: Layout, name: str, values: Array) -> list[tuple[str, Array]]:
    """The name and the curve of each channel of a field, whose `values` run along time."""
    if values.ndim == 1:
        return [(name, values)]
    curves, ticks = values.T, axis_of(layout, name)[0]
    if ticks.dtype == object and len(ticks) == len(curves):
        return list(zip(ticks, curves, strict=True))
    return [(f"{name} {i + 1}", curve) for i, curve in enumerate(curves)]


def _series(entries: list[tuple[str, Array]]) -> tuple[list[Series], str]:
    """As many as one plot can hold, and what that leaves out."""
    series = [
        Series(name if len(entries) > 1 else "", curve, colours.colour(i))
        for i, (name, curve) in enumerate(entries[:MOST_CHANNELS])
    ]
    more = len(entries) - len(series)
    return series, f"{more} more channels" if more else ""


def _recent(part: Part, names: list[str]) -> Block:
    rows = part.tail(min(MOST_ROWS, max(FEWEST_ROWS, 2**24 // part.layout.row_bytes)))
    first = np.searchsorted(rows["time"], rows["time"][-1] - WINDOW_S * 10**9)
    rows = rows.take(slice(min(int(first), max(0, rows.rows - FEWEST_ROWS)), None))
    step = -(-2 * rows.rows // POINTS)
    # Bins keep their place among the rows, or the trace would shimmer as it scrolls.
    return _envelope(rows.take(slice((rows.rows - part.rows) % step, None)), names, step)


def _whole(parts: list[Part], names: list[str]) -> Block:
    step = -(-2 * sum(part.rows for part in parts) // POINTS)
    timed, pieces, before = "time" in parts[0].layout.fields, [], 0
    for part in parts:
        for block in part.blocks(0, part.rows, [*names, "time"] if timed else names):
            numbered = block if timed else block.replace(time=before + 1 + np.arange(block.rows))
            pieces.append(_envelope(numbered, names, step))
            before += block.rows
        last = pieces[-1].take(slice(-1, None))  # A break in the line, for the gap that follows.
        pieces.append(last.replace(**{name: last[name] * np.nan for name in names}))
    return Block.concatenate(pieces)


def _envelope(rows: Block, names: Iterable[str], step: int) -> Block:
    """The lowest and highest of each `step` rows, so that no spike is lost in drawing."""
    values = {name: rows[name].astype(float) for name in names}
    if step <= 2:
        return Block(values, time=rows["time"])
    starts = np.arange(0, rows.rows, step)

    def extremes(values: Array) -> Array:
        pairs = np.stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)], 1)
        return pairs.reshape(-1, *values.shape[1:])

    return Block({name: extremes(v) for name, v in values.items()}, time=extremes(rows["time"]))


def _markers(run: RunData, stream: str) -> list[tuple[int, str]]:
    found: list[tuple[int, str]] = []
    for name in (MARKS, *run.plan.sources, *run.plan.descendants(stream)):
        for part in run.parts(name):
            if are_events(part.layout):
                rows = part.tail(1000)
                labels = [text or name for text in rows["label"]]
                found += zip(rows["time"].tolist(), labels, strict=True)
    return found
