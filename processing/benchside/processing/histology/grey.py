"""The grey-level textures that Rathore et al. compare with. Images are uint8 (height, width)."""

from typing import NamedTuple

import numpy as np

from benchside.streams import Array

GLCM_LEVELS = 64
BOX_SIDES = (2, 4, 8, 16)
LBP_CIRCLES = ((8, 1), (16, 2), (24, 3))  # Points, and radius in pixels.


class Cooccurrence(NamedTuple):
    contrast: float
    correlation: float
    entropy: float
    inverse_difference_moment: float
    angular_second_moment: float
    dissimilarity: float


def cooccurrence(grey: Array) -> Cooccurrence:
    """Of the symmetric GLCM of neighbouring pixels, averaged over the four directions."""
    levels = grey.astype(np.intp) * GLCM_LEVELS // 256
    neighbours = (
        (levels[:, :-1], levels[:, 1:]),
        (levels[:-1], levels[1:]),
        (levels[:-1, :-1], levels[1:, 1:]),
        (levels[:-1, 1:], levels[1:, :-1]),
    )
    return Cooccurrence(*np.mean([_describe_pairs(*pair) for pair in neighbours], axis=0))


def fractal_dimension(grey: Array) -> float:
    """Of the brightness as a surface, by differential box counting: 2 if flat, 3 at most."""
    largest = BOX_SIDES[-1]
    height, width = (side - side % largest for side in grey.shape)
    counts = []
    for side in BOX_SIDES:
        cells = grey[:height, :width].reshape(height // side, side, width // side, side)
        relief = np.ptp(cells, axis=(1, 3))
        box_height = side * 256 / min(height, width)
        counts.append((relief // box_height + 1).sum())
    return float(-np.polyfit(np.log(BOX_SIDES), np.log(counts), 1)[0])


def binary_patterns(grey: Array) -> Array:
    """The shares of the rotation-invariant uniform patterns (LBP) on each of three circles."""
    image = grey.astype(np.float32)
    return np.concatenate([_pattern_shares(image, *circle) for circle in LBP_CIRCLES])


def _describe_pairs(first: Array, second: Array) -> Cooccurrence:
    counts = np.bincount((first * GLCM_LEVELS + second).ravel(), minlength=GLCM_LEVELS**2)
    counts = counts.reshape(GLCM_LEVELS, GLCM_LEVELS)
    shares = (counts + counts.T) / (2 * first.size)
    i, j = np.nonzero(shares)
    p = shares[i, j]
    mean = p @ i
    variance = p @ (i - mean) ** 2
    return Cooccurrence(
        contrast=np.sum(p * (i - j) ** 2),
        correlation=np.sum(p * (i - mean) * (j - mean)) / variance if variance else 1.0,
        entropy=-np.sum(p * np.log(p)),
        inverse_difference_moment=np.sum(p / (1 + (i - j) ** 2)),
        angular_second_moment=np.sum(p * p),
        dissimilarity=np.sum(p * np.abs(i - j)),
    )


def _pattern_shares(image: Array, points: int, radius: int) -> Array:
    margin = radius + 1
    height, width = (side - 2 * margin for side in image.shape)

    def shifted(down: float, right: float) -> Array:
        (top, dy), (left, dx) = divmod(margin + down, 1), divmod(margin + right, 1)
        window = image[int(top) :, int(left) :][: height + 1, : width + 1]
        rows = window[:-1] + np.float32(dy) * np.diff(window, axis=0)
        between: Array = rows[:, :-1] + np.float32(dx) * np.diff(rows, axis=1)
        return between

    angles = 2 * np.pi * np.arange(points) / points
    offsets = (radius * np.column_stack([np.sin(angles), np.cos(angles)])).round(5)
    centre = shifted(0, 0)
    bits = np.array([shifted(*offset) >= centre for offset in offsets])
    changes = (bits != np.roll(bits, 1, axis=0)).sum(axis=0, dtype=np.uint8)
    patterns = np.where(changes <= 2, bits.sum(axis=0, dtype=np.uint8), points + 1)
    return np.bincount(patterns.ravel(), minlength=points + 2) / patterns.size
