"""Laying measured points out as pixels, at their true coordinates."""

from dataclasses import dataclass

import numpy as np

from benchside.streams import Array

MOST_CELLS = 1000


@dataclass(frozen=True)
class Cells:
    """Evenly spaced cells along one coordinate, and the one that each point falls into."""

    first: float
    step: float
    indices: Array

    @classmethod
    def along(cls, values: Array, lone_step: float = 1.0) -> "Cells":
        gaps = np.sort(np.diff(np.sort(values)))
        first, span = float(values.min()), float(np.ptp(values))
        if not span:
            return cls(first, lone_step, np.zeros(len(values), int))
        # The median by length passes over a stage's jitter. The largest gap may part two patches.
        lengths = np.cumsum(gaps[:-1] if gaps[-1] < 0.95 * span else gaps)
        rough = gaps[np.searchsorted(lengths, lengths[-1] / 2)]
        step = span / min(float(np.rint(gaps / rough).sum()), MOST_CELLS)
        return cls(first, step, np.rint((values - first) / step).astype(int))

    @property
    def count(self) -> int:
        return int(self.indices.max()) + 1

    @property
    def edges(self) -> tuple[float, float]:
        return self.first - self.step / 2, self.first + (self.count - 0.5) * self.step


def paint(x: Array, y: Array, colours: Array) -> tuple[Array, tuple[float, float, float, float]]:
    """RGBA pixels, clear where there is no point, and their extent. Y grows downward."""
    columns = Cells.along(x, Cells.along(y).step)
    rows = Cells.along(y, columns.step)
    pixels = np.zeros((rows.count, columns.count, 4), np.uint8)
    pixels[rows.indices, columns.indices] = colours
    return pixels, (*columns.edges, *rows.edges)
