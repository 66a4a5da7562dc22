"""Laying measured points out as pixels, at their true coordinates."""

import numpy as np

from benchside.recording.grid import Cells
from benchside.streams import Array


def paint(x: Array, y: Array, colours: Array) -> tuple[Array, tuple[float, float, float, float]]:
    """RGBA pixels, clear where there is no point, and their extent. Y grows downward."""
    columns = Cells.along(x, Cells.along(y).step)
    rows = Cells.along(y, columns.step)
    pixels = np.zeros((rows.count, columns.count, 4), np.uint8)
    pixels[rows.indices, columns.indices] = colours
    return pixels, (*columns.edges, *rows.edges)
