"""Gaussian smoothing, arranged so that both passes vectorize."""

from functools import cache

import numpy as np

from benchside.processing.compiled import compiled
from benchside.streams import Array


def smooth(image: Array, sigma: float) -> Array:
    """`scipy.ndimage.gaussian_filter(image, sigma, mode="nearest", truncate=3)` in float32."""
    image = np.ascontiguousarray(image, np.float32)
    taps = _taps(sigma)
    smoothed = np.zeros_like(image)
    _convolve(image, taps, np.empty(image.shape[1] + len(taps) - 1, np.float32), smoothed)
    return smoothed


@cache
def _taps(sigma: float) -> Array:
    radius = int(3 * sigma + 0.5)
    taps: Array = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


@compiled
def _convolve(image: Array, taps: Array, line: Array, smoothed: Array) -> None:
    height, width = image.shape
    radius = len(taps) // 2
    middle = line[radius:]
    for y in range(height):
        for x in range(width):
            middle[x] = 0
        for tap in range(len(taps)):
            weight, source = taps[tap], image[min(max(y + tap - radius, 0), height - 1)]
            for x in range(width):
                middle[x] += weight * source[x]
        for x in range(radius):
            line[x], middle[width + x] = middle[0], middle[width - 1]
        target = smoothed[y]
        for tap in range(len(taps)):
            weight, source = taps[tap], line[tap:]
            for x in range(width):
                target[x] += weight * source[x]
