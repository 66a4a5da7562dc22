"""Dividing an image into tiles like the images that a model was trained on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchside.streams import Array


@dataclass(frozen=True, eq=False)
class TileGrid:
    """Where the tiles lie, in the image's own pixels."""

    tops: Array
    lefts: Array
    height: int
    width: int

    @classmethod
    def over(
        cls, image_shape: tuple[int, ...], tile_shape: tuple[float, float], shape: tuple[int, int]
    ) -> "TileGrid":
        """A grid of `shape` equal cells, with a tile in the middle of each."""
        tops, height = _spread(image_shape[0], tile_shape[0], shape[0])
        lefts, width = _spread(image_shape[1], tile_shape[1], shape[1])
        return cls(tops, lefts, height, width)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.tops), len(self.lefts)

    def cut(self, pixels: Array) -> Iterator[Array]:
        """The tiles, row by row."""
        for top in self.tops:
            for left in self.lefts:
                yield pixels[top : top + self.height, left : left + self.width]


def count_tiles(
    image_shape: tuple[int, ...], tile_shape: tuple[float, float], limit: int
) -> tuple[int, int]:
    """The rows and columns of tiles that cover an image, thinned to at most `limit` tiles."""
    rows, columns = (max(1, round(image_shape[axis] / tile_shape[axis])) for axis in (0, 1))
    if rows * columns > limit:
        rows = min(limit, max(1, round(math.sqrt(limit * rows / columns))))
        columns = min(columns, limit // rows)
    return rows, columns


def _spread(length: int, tile_length: float, count: int) -> tuple[Array, int]:
    cell = length / count
    # Features are averages, so a tile may stretch or shrink by half to leave no tissue out.
    fills_cell = 0.5 * tile_length <= cell <= 1.5 * tile_length
    size = int(cell if fills_cell else min(tile_length, length))
    starts = np.round((np.arange(count) + 0.5) * cell - size / 2).astype(int)
    return starts.clip(0, length - size), size
