"""Finding the map in a segment: which rows belong to it, and which fields say where they lie."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from benchside.recording.grid import Grid, NoGrid
from benchside.streams import TEXT, Array, BenchsideError, Layout

if TYPE_CHECKING:
    from benchside.recording.stored import StoredSegment

SPATIAL = ("z", "y", "x")
COORDINATES = (*SPATIAL, "position", "elapsed")
GIVE_A_STEP = "Give a step, and each cell gets the point nearest its middle."


def coordinates(layout: Layout) -> list[str]:
    fields = {n for n, c in layout.fields.items() if c.dtype != TEXT and not c.shape}
    found = [name for name in COORDINATES if name in fields]
    return [name for name in found if name in SPATIAL] or found[:1]


def planes(segment: "StoredSegment") -> list[dict[str, float]]:
    """What selects each map: a fit over a run holds several, and a volume one for each z."""
    keys = ["segment"] if "segments" in segment.attributes and "segment" in segment else []
    if len(_varying(segment, slice(None))) == 3:
        # Where no place comes twice, z only follows the surface.
        places = np.column_stack([segment[name] for name in (*keys, "y", "x")])
        if len(np.unique(places, axis=0)) < segment.rows:
            keys.append("z")
    if not keys:
        return [{}]
    found = sorted(set(zip(*(segment[key].tolist() for key in keys), strict=True)))
    return [dict(zip(keys, values, strict=True)) for values in found]


def find_grid(segment: "StoredSegment", step: float | None, where: Mapping[str, float]) -> Grid:
    if step is not None and not 0 < step < np.inf:
        raise BenchsideError(f"The step must be above zero, not {step}.")
    names = coordinates(segment.layout)
    if not names:
        raise BenchsideError("The segment is no map: it has no field such as x or y.")
    chosen = np.isfinite([segment[name] for name in names]).all(axis=0)
    for name, value in where.items():
        chosen &= segment[name] == value
    rows = np.flatnonzero(chosen)
    if not len(rows):
        asked = "".join(f" with {name} = {value}" for name, value in where.items())
        raise BenchsideError(f"The segment has no point{asked}.")
    maps = [one for one in planes(segment) if all(one.get(k, v) == v for k, v in where.items())]
    if len(maps) > 1:
        example = ", ".join(f"{name}={value}" for name, value in maps[0].items())
        raise BenchsideError(f"The segment holds {len(maps)} maps. Choose one, as with {example}.")
    try:
        grid = _grid(segment, rows, step)
        if grid.steps:
            return grid
    except NoGrid:
        pass
    # A scan that was stopped may give any coordinates to the points that it never reached.
    measured = rows[_measured(segment)[rows]]
    try:
        return _grid(segment, measured if len(measured) else rows, step)
    except NoGrid as error:
        raise NoGrid(str(error) if step else f"{error} {GIVE_A_STEP}") from None


def _grid(segment: "StoredSegment", rows: Array, step: float | None) -> Grid:
    names = coordinates(segment.layout)
    if len(names) == 3:
        varying = _varying(segment, rows)
        names.remove(next((name for name in names if name not in varying), "z"))
    return Grid.of({name: segment[name][rows] for name in names}, rows, step)


def _varying(segment: "StoredSegment", rows: Array | slice) -> list[str]:
    places = {name: segment[name][rows] for name in coordinates(segment.layout)}
    return [name for name, v in places.items() if len(np.unique(v[np.isfinite(v)])) > 1]


def _measured(segment: "StoredSegment") -> Array:
    if "reason" in segment.layout.fields:
        return np.asarray(segment["reason"] != "unmeasured")
    signal = segment.layout.signal
    if not segment.layout.fields[signal].shape:
        return np.ones(segment.rows, bool)
    blocks = segment.blocks(names=[signal])
    return np.concatenate([b[signal].reshape(b.rows, -1).any(axis=1) for b in blocks])
