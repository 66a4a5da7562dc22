"""Bicubic resizing, to the last bit as Pillow 13 does it, since models were trained on that.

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
    # It matters which way goes first, since the image between the two is rounded and clipped.
    if len(pixels) - height > max(0, 2 * (pixels.shape[1] - width)):
        return _across(_down(pixels, extents[0], height), extents[1], width)
    return _down(_across(pixels, extents[1], width), extents[0], height)


def _across(pixels: Array, extent: float, width: int) -> Array:
    if width == extent:
        return np.ascontiguousarray(pixels)
    columns = pixels.reshape(len(pixels), -1).T.reshape(pixels.shape[1], -1)
    rows = _down(columns, extent, width).reshape(-1, len(pixels)).T
    return np.ascontiguousarray(rows).reshape(len(pixels), width, *pixels.shape[2:])


def _down(pixels: Array, extent: float, height: int) -> Array:
    if height == extent:
        return pixels
    lines = np.require(pixels, requirements=("C", "W")).reshape(len(pixels), -1)
    resized = np.empty((height, lines.shape[1]), np.uint8)
    _weigh(lines, *_weights(len(lines), extent, height), resized)
    return resized.reshape(height, *pixels.shape[1:])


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
            sums[x] = 1 << (FRACTION_BITS - 1)
        for tap in range(0, sources.shape[1], 2):
            one, other = sources[new, tap], sources[new, tap + 1]
            a, b = shares[new, tap], shares[new, tap + 1]
            for x in range(len(sums)):
                sums[x] += a * lines[one, x] + b * lines[other, x]
        for x in range(len(sums)):
            resized[new, x] = min(max(sums[x] >> FRACTION_BITS, 0), 255)
