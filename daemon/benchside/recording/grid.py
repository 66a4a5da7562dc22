"""Placing measured points on a grid by their coordinates, in whatever order they were scanned."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from benchside.streams import Array, BenchsideError

JITTER = 0.15
"""How far a point may lie from the middle of its cell, in steps."""

STRAYS = 0.02
"""The share of points that may lie further off, as those with a garbled coordinate do."""

MOST_CELLS_PER_POINT = 100


class NoGrid(BenchsideError):
    pass


@dataclass(frozen=True)
class Cells:
    """Evenly spaced cells along one coordinate, and the one that each point falls into."""

    first: float
    step: float
    indices: Array

    @classmethod
    def along(cls, values: Array, lone_step: float = 1.0, most_steps: int = 1000) -> "Cells":
        gaps = np.sort(np.diff(np.sort(values)))
        first, span = float(values.min()), float(np.ptp(values))
        if not span:
            return cls(first, lone_step, np.zeros(len(values), int))
        # The median by length passes over a stage's jitter. The largest gap may part two patches.
        lengths = np.cumsum(gaps[:-1] if gaps[-1] < 0.95 * span else gaps)
        rough = gaps[np.searchsorted(lengths, lengths[-1] / 2)]
        return cls.of(values, span / min(float(np.rint(gaps / rough).sum()), most_steps))

    @classmethod
    def of(cls, values: Array, step: float) -> "Cells":
        first = float(values.min())
        return cls(first, step, np.rint((values - first) / step).astype(int))

    @property
    def count(self) -> int:
        return int(self.indices.max()) + 1

    @property
    def edges(self) -> tuple[float, float]:
        return self.first - self.step / 2, self.first + (self.count - 0.5) * self.step

    def refitted(self, values: Array) -> "Cells":
        """By medians, so that a stray first or last point does not stretch the step."""
        order, half = np.argsort(values), len(values) // 2
        low, high = order[:half], order[len(order) - half :]
        steps = self.indices[high] - self.indices[low]
        if not steps.any():
            return self
        step = float(np.median((values[high] - values[low])[steps > 0] / steps[steps > 0]))
        return Cells(float(np.median(values - step * self.indices)), step, self.indices)

    def middles(self, values: Array) -> Array:
        """As they were recorded, where that differs only by rounding."""
        middles = self.first + self.step * np.arange(self.count)
        exact = np.abs(self.offsets(values)) < 1e-3
        middles[self.indices[exact]] = values[exact]
        return middles

    def offsets(self, values: Array) -> Array:
        """Of each point from the middle of its cell, in steps."""
        return np.asarray((values - self.first) / self.step - self.indices)


@dataclass(frozen=True)
class Grid:
    """`rows[i, j]` is the row that was measured at `y[i]`, `x[j]`, or -1 if none was."""

    rows: Array
    y: Array
    x: Array
    names: tuple[str, str]  # Of what `y` and `x` measure.
    steps: tuple[float, float] | None  # Along y and x. None if they are uneven.

    @classmethod
    def of(cls, coordinates: Mapping[str, Array], rows: Array, step: float | None) -> "Grid":
        """The first of two `coordinates` runs down. With no `step`, no two points share a cell."""
        names, (y, x) = _plane(coordinates)
        if step is not None:
            return cls._even(names, Cells.of(y, step), Cells.of(x, step), y, x, rows)
        most_cells = MOST_CELLS_PER_POINT * len(rows)
        for down, across in itertools.product(_guesses(y, most_cells), _guesses(x, most_cells)):
            strays = np.maximum(np.abs(down.offsets(y)), np.abs(across.offsets(x))) > JITTER
            if strays.mean() <= STRAYS and down.count * across.count <= most_cells:
                grid = cls._even(names, down, across, y, x, rows)
                if (grid.rows >= 0).sum() == len(rows):
                    return grid
        (ys, lines), (xs, columns) = (np.unique(v, return_inverse=True) for v in (y, x))
        if len(ys) * len(xs) > most_cells:
            raise NoGrid(f"Its {len(rows):,} points lie on no grid.")
        placed = np.full((len(ys), len(xs)), -1)
        placed[lines, columns] = rows
        if repeated := len(rows) - (placed >= 0).sum():
            raise NoGrid(f"{repeated:,} of its {len(rows):,} points lie where another does.")
        return cls(placed, ys, xs, names, None)

    @classmethod
    def _even(
        cls, names: tuple[str, str], down: Cells, across: Cells, y: Array, x: Array, rows: Array
    ) -> "Grid":
        """A cell gets the point nearest its middle, and of equals the last."""
        if down.count * across.count > max(MOST_CELLS_PER_POINT * len(rows), 10**6):
            raise NoGrid(f"That step would give {down.count:,} × {across.count:,} cells.")
        order = np.argsort(-np.hypot(down.offsets(y), across.offsets(x)), kind="stable")
        placed = np.full((down.count, across.count), -1)
        placed[down.indices[order], across.indices[order]] = rows[order]
        # The cells of a line are square.
        step_y = down.step if down.count > 1 else across.step
        steps = step_y, across.step if across.count > 1 else step_y
        return cls(placed, down.middles(y), across.middles(x), names, steps)

    def spread(self, values: Array) -> Array:
        """`values`, one for each row, as (y, x, ...). An empty cell holds NaN, NaT or no text."""
        cube, empty = values[self.rows], self.rows < 0
        if empty.any():
            if cube.dtype.kind in "biu":
                cube = cube.astype(np.result_type(cube, np.float32))
            cube[empty] = {"O": "", "M": "NaT"}.get(cube.dtype.kind, np.nan)
        return np.asarray(cube)


def _guesses(values: Array, most_steps: int) -> Iterator[Cells]:
    """One wide gap may part two patches, or the only two lines."""
    if (span := float(np.ptp(values))) and np.diff(np.sort(values)).max() > (1 - 2 * JITTER) * span:
        yield Cells.of(values, span).refitted(values)
    yield Cells.along(values, most_steps=most_steps).refitted(values)


def _plane(coordinates: Mapping[str, Array]) -> tuple[tuple[str, str], tuple[Array, Array]]:
    """Down and across. A line is one cell wide, and a slanted one is measured along itself."""
    (down, y), *others = ((name, values.astype(float)) for name, values in coordinates.items())
    if not others:
        zeros = np.zeros_like(y)
        return (("y", "x"), (y, zeros)) if down == "y" else (("y", down), (zeros, y))
    [(across, x)] = others
    if len(x) > 2 and np.ptp(x) and np.ptp(y):
        points = np.column_stack([y - y.mean(), x - x.mean()])
        aside, direction = np.linalg.eigh(points.T @ points)[1].T
        along = points @ direction
        gaps = np.diff(np.sort(along))
        if np.ptp(points @ aside) < JITTER * gaps.min():
            if np.ptp(y) < JITTER * gaps.min():
                y = np.full_like(y, y.mean())
            elif np.ptp(x) < JITTER * gaps.min():
                x = np.full_like(x, x.mean())
            else:
                along *= np.sign(along[-1] - along[0])
                return (down, "distance"), (np.zeros_like(y), along - along.min())
    return (down, across), (y, x)
