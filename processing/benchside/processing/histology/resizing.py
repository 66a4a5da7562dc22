"""Bicubic resizing, across and then down, with Pillow's rounding: models were trained on that.

Pillow's loops run along the few weights of a pixel. These run along whole lines, which vectorizes.
"""

from functools import lru_cache

import numpy as np
from PIL import Image

from benchside.streams import Array
from benchside.streams.compiled import compiled

FRACTION_BITS = 22


def resize(pixels: Array, height: int, width: int) -> Array:
    """Of uint8, grey or RGB. Beyond twice the new size, boxes of pixels are averaged first."""
    down, across = (
        max(1, old // new // 2) for old, new in zip(pixels.shape, (height, width), strict=False)
    )
    extents = pixels.shape[0] / down, pixels.shape[1] / across
    if down * across > 1:
        pixels = np.asarray(Image.fromarray(pixels).reduce((across, down)))
    rows, colours = len(pixels), pixels.shape[2:]
    if width != extents[1]:
        columns = pixels.reshape(rows, -1).T.reshape(pixels.shape[1], -1)
        pixels = _resize_lines(columns, extents[1], width).reshape(-1, rows).T
    if height != extents[0]:
        pixels = _resize_lines(pixels.reshape(rows, -1), extents[0], height)
    return np.ascontiguousarray(pixels).reshape(height, width, *colours)


def _resize_lines(lines: Array, extent: float, count: int) -> Array:
    resized = np.empty((count, lines.shape[1]), np.uint8)
    _weigh(
        np.require(lines, requirements=("C", "W")), *_weights(len(lines), extent, count), resized
    )
    return resized


@lru_cache(maxsize=16)
def _weights(lines: int, extent: float, count: int) -> tuple[Array, Array]:
    """For each new line, the old ones that it is made of, and their shares in fixed point."""
    step = float(np.float32(extent)) / count
    stretch, centres = max(step, 1), (np.arange(count)[:, None] + 0.5) * step
    first = np.maximum(centres - 2 * stretch + 0.5, 0).astype(int)
    sources = first + np.arange(2 * int(np.ceil(2 * stretch)))
    x = abs((sources - centres + 0.5) * (1 / stretch))
    shares = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, (((x - 5) * x + 8) * x - 4) * -0.5)
    shares *= (x < 2) & (sources < lines)
    shares *= 2**FRACTION_BITS / shares.sum(axis=1, keepdims=True)
    return np.minimum(sources, lines - 1), (shares + np.copysign(0.5, shares)).astype(np.int32)


@compiled
def _weigh(lines: Array, sources: Array, shares: Array, resized: Array) -> None:
    sums = np.empty(lines.shape[1], np.int32)
    for new in range(len(resized)):
        for x in range(len(sums)):
            sums[x] = 1 << FRACTION_BITS - 1
        for tap in range(0, sources.shape[1], 2):
            one, other = sources[new, tap], sources[new, tap + 1]
            a, b = shares[new, tap], shares[new, tap + 1]
            for x in range(len(sums)):
                sums[x] += a * lines[one, x] + b * lines[other, x]
        for x in range(len(sums)):
            resized[new, x] = min(max(sums[x] >> FRACTION_BITS, 0), 255)
