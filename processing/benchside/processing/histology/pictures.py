"""What the image stages take from a stream of images."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchside.streams import Array, BenchsideError, Block, Layout


class Picture(NamedTuple):
    pixels: Array
    full_scale: float
    pixel_size_um: float


class Pictures:
    """The images in a layout's signal. A script's stream may lack the camera's other fields."""

    def __init__(self, layout: Layout) -> None:
        self.field = layout.signal
        column = layout.column(self.field)
        self.shape = column.shape
        if len(self.shape) < 2 or self.shape[2:] not in ((), (3,)):
            raise BenchsideError(
                f'"{self.field}" has rows of shape {self.shape}, but an image is (height, width) '
                "or (height, width, 3). Is the stage's input a camera?"
            )
        dtype = column.array_dtype
        self.type_scale = np.iinfo(dtype).max if dtype.kind in "iu" else 1
        self.arrays = [name for name, field in layout.fields.items() if field.shape]
        """The fields that an output leaves out."""

    def of(self, block: Block) -> Iterator[Picture]:
        scales = block.get("full_scale", np.full(block.rows, self.type_scale))
        sizes_um = block.get("pixel_size_um", np.full(block.rows, math.nan))
        return map(Picture, block[self.field], scales.tolist(), sizes_um.tolist())
