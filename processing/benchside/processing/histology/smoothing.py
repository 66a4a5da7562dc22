"""Gaussian smoothing, arranged so that both passes vectorize."""

from functools import cache

import numpy as np

from benchside.processing.compiled import compiled
from benchside.streams import Array


def smooth(image: Array, sigma: float) -> Array:
    """`scipy.ndimage.gaussian_filter(image, sigma, mode="nearest", truncate=3)` in float32."""
    image = np.ascontiguousarray(image, np.float32)
    taps = _taps(sigma)
    smoothed = np.empty_like(image)
    _convolve(image, taps, np.empty(image.shape[1] + 2 * (len(taps) - 1), np.float32), smoothed)
    return smoothed


@cache
def _taps(sigma: float) -> Array:
    """The weights from the centre outwards."""
    radius = int(3 * sigma + 0.5)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.array(taps[radius:] / taps.sum(), np.float32)


@compiled
def _convolve(image: Array, taps: Array, line: Array, smoothed: Array) -> None:
    height, width = image.shape
    radius = len(taps) - 1
    middle = line[radius:]
    for y in range(height):
        source, target = image[y], smoothed[y]
        for x in range(width):
            middle[x] = taps[0] * source[x]
        for tap in range(1, radius + 1):
            weight, above, below = (
                taps[tap],
                image[max(y - tap, 0)],
                image[min(y + tap, height - 1)],
            )
            for x in range(width):
                middle[x] += weight * (above[x] + below[x])
        for x in range(radius):
            line[x], middle[width + x] = middle[0], middle[width - 1]
        for x in range(width):
            target[x] = taps[0] * middle[x]
        for tap in range(1, radius + 1):
            weight, left, right = taps[tap], line[radius - tap :], line[radius + tap :]
            for x in range(width):
                target[x] += weight * (left[x] + right[x])
