"""Signals over time: the last seconds while they are recorded, and the whole run afterwards."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from benchside.streams import TEXT, Array, Block, Layout
from benchside.streams.operator import MARKS
from benchside.views import colouring, colours, points
from benchside.views.panels import Lines, Panel, Series, label
from benchside.views.parts import Part, RunData

WINDOW_S = 10
FEWEST_ROWS = 200
MOST_ROWS = 50_000
POINTS = 2400
MOST_PLOTS = 4
MOST_MARKERS = 60


def are_events(layout: Layout) -> bool:
    """Whether rows are moments with a name, such as markers."""
    named = "label" in layout.fields and layout.fields["label"].dtype == TEXT
    return named and "time" in layout.fields and not any(c.shape for c in layout.fields.values())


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
        if name == layout.signal or math.prod(layout.fields[name].shape) <= points.MOST_CHANNELS
    ]
    if points.has_spectra(layout):
        names = [name for name in names if name != layout.signal]
        panels.append(points.spectrum(part, part.rows - 1, f"{stream}: the latest"))
    if not names:
        return panels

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

    by_unit = defaultdict(list)
    for name in names:
        # A trigger has the unit of the signals beside it, but not their range.
        by_unit[layout.fields[name].unit if name != "trigger" else name].append(name)
    groups = [[n] for n in by_unit.pop("", ())]
    groups = sorted([*by_unit.values(), *groups], key=lambda group: names.index(group[0]))
    for number, group in enumerate(groups[:MOST_PLOTS]):
        curves = [
            curve
            for name in group
            for curve in zip(_curves(layout, name), rows[name].reshape(len(x), -1).T, strict=True)
        ]
        curves, more = curves[: points.MOST_CHANNELS], len(curves[points.MOST_CHANNELS :])
        limits = None if scrolls else colours.plain_range(np.array([y for _, y in curves]))
        left_out = [name for rest in groups[MOST_PLOTS:] for name in rest] if not number else []
        left_out += [f"{more} more channels"] * bool(more)
        remarks = ["A few values are off the scale."] * bool(limits)
        remarks += [f"Not shown: {', '.join(left_out)}."] * bool(left_out)
        panels.append(
            Lines(
                caption=" ".join(remarks),
                y_range=limits,
                title=f"{stream}: {', '.join(map(label, group))}",
                size="wide",
                short=number > 0,
                x=x,
                x_label=x_label,
                y_label=layout.fields[group[0]].unit or label(group[0]),
                series=[
                    Series(name if len(curves) > 1 else "", values, colours.colour(i))
                    for i, (name, values) in enumerate(curves)
                ],
                markers=markers if not number and len(markers) <= MOST_MARKERS else [],
            )
        )
    return panels


def _curves(layout: Layout, name: str) -> list[str]:
    """What to call each entry of a field."""
    if not layout.fields[name].shape:
        return [name]
    ticks = colouring.axis_of(layout, name)[0]
    return [tick if isinstance(tick, str) else f"{name} {i + 1}" for i, tick in enumerate(ticks)]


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
    if step <= 2:
        return Block({name: rows[name].astype(float) for name in names}, time=rows["time"])
    starts = np.arange(0, rows.rows, step)

    def both(low: Array, high: Array) -> Array:
        return np.stack([low, high], axis=1).reshape(-1, *low.shape[1:])

    values = {name: rows[name].astype(float) for name in names}
    return Block(
        {
            n: both(np.fmin.reduceat(v, starts), np.fmax.reduceat(v, starts))
            for n, v in values.items()
        },
        time=both(rows["time"][starts], np.maximum.reduceat(rows["time"], starts)),
    )


def _markers(run: RunData, stream: str) -> list[tuple[int, str]]:
    found: list[tuple[int, str]] = []
    for name in (MARKS, *run.plan.sources, *run.plan.descendants(stream)):
        for part in run.parts(name):
            if are_events(part.layout):
                rows = part.tail(1000)
                found += zip(
                    rows["time"].tolist(), [text or name for text in rows["label"]], strict=True
                )
    return found
