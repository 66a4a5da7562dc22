"""Gaussian smoothing, arranged so that both passes are long loops that vectorize."""

from functools import cache

import numpy as np

from benchside.streams import Array
from benchside.streams.compiled import compiled

TAPS_AT_ONCE = 3
CHUNK = 2048  # Values that stay in the cache from one set of taps to the next.


def smooth(image: Array, sigma: float) -> Array:
    """`scipy.ndimage.gaussian_filter(image, sigma, mode="nearest", truncate=3)` in float32."""
    return _smooth(np.ascontiguousarray(image, np.float32), _taps(sigma))


@cache
def _taps(sigma: float) -> Array:
    """The weights from the centre outwards, and zeros to fill the last set."""
    radius = int(3 * sigma + 0.5)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.pad(taps[radius:] / taps.sum(), (0, -radius % TAPS_AT_ONCE)).astype(np.float32)


@compiled
def _smooth(image: Array, taps: Array) -> Array:
    (height, width), radius = image.shape, len(taps) - 1
    stride = width + 2 * radius
    padded = np.empty((height + 2 * radius, stride), np.float32)
    for y in range(len(padded)):
        source, target = image[min(max(y - radius, 0), height - 1)], padded[y]
        middle, right = target[radius:], target[radius + width :]
        for x in range(width):
            middle[x] = source[x]
        for x in range(radius):
            target[x], right[x] = source[0], source[width - 1]
    flat, down = padded.ravel(), np.empty(height * stride, np.float32)
    _convolve(flat, taps, stride, down)
    _convolve(down, taps, 1, flat[: len(down) - 2 * radius])
    smoothed = np.empty_like(image)
    for y in range(height):
        source, target = padded[y], smoothed[y]
        for x in range(width):
            target[x] = source[x]
    return smoothed


@compiled
def _convolve(values: Array, taps: Array, step: int, out: Array) -> None:
    """Along neighbours that are `step` apart. `values` reaches beyond `out` by the radius."""
    for start in range(0, len(out), CHUNK):
        part, at = out[start : start + CHUNK], start + (len(taps) - 1) * step
        centre = values[at:]
        for x in range(len(part)):
            part[x] = taps[0] * centre[x]
        for tap in range(1, len(taps), TAPS_AT_ONCE):
            u, v, w = taps[tap], taps[tap + 1], taps[tap + 2]
            a, b = values[at - tap * step :], values[at + tap * step :]
            c, d = values[at - (tap + 1) * step :], values[at + (tap + 1) * step :]
            e, f = values[at - (tap + 2) * step :], values[at + (tap + 2) * step :]
            for x in range(len(part)):
                part[x] += u * (a[x] + b[x]) + v * (c[x] + d[x]) + w * (e[x] + f[x])
