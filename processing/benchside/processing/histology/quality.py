"""Measures of whether an image is worth classifying."""

import math
from typing import NamedTuple

import numpy as np

from benchside.processing.histology.pixels import to_8_bits, to_grey, to_working, trim, working_zoom
from benchside.processing.histology.smoothing import smooth
from benchside.streams import Array

# In levels of 255. Sensor noise and uneven lighting stay well below it once smoothed.
MIN_DETAIL = 3
MIN_DETAIL_FRACTION = 0.03


class Quality(NamedTuple):
    detail_fraction: float
    sharpness: float
    clipped_fraction: float


def measure_quality(pixels: Array, full_scale: float) -> Quality:
    """Judges the whole field, at no more than the working size."""
    zoom = working_zoom(*pixels.shape[:2])
    fine, medium, coarse = _smoothed(to_working(pixels, full_scale, zoom), 1, 2, 4)
    # An image that is blurred already loses little of its edges by being blurred further.
    sharpness = 1 - _edge_strength(medium) / _edge_strength(fine)
    # Sampled, not resized, since averaging would hide clipped pixels.
    step = math.ceil(1 / zoom)
    clipped = _clipped_fraction(to_8_bits(pixels[::step, ::step], full_scale))
    return Quality(_detail_fraction(medium, coarse), sharpness, clipped)


def is_blank(working: Array) -> bool:
    """Of a whole field at the working size."""
    return _detail_fraction(*_smoothed(working, 2, 4)) < MIN_DETAIL_FRACTION


def _smoothed(working: Array, *sigmas: float) -> list[Array]:
    grey = trim(to_grey(working)).astype(np.float32)
    return [smooth(grey, sigma) for sigma in sigmas]


def _detail_fraction(medium: Array, coarse: Array) -> float:
    return np.count_nonzero(abs(medium - coarse) > MIN_DETAIL) / medium.size


def _edge_strength(image: Array) -> float:
    return math.sqrt(sum(float(np.mean(np.diff(image, axis=axis) ** 2)) for axis in (0, 1)) + 1e-6)


def _clipped_fraction(levels: Array) -> float:
    channels = np.ascontiguousarray(np.moveaxis(np.atleast_3d(levels), -1, 0))
    brightest = channels.max(axis=0)
    clipped = (brightest == 255) | (brightest == 0)
    # Bare glass is often pure white in a good colour image, and loses nothing by it.
    tissue = channels.min(axis=0) < 255
    return float(clipped[tissue].mean() if levels.ndim == 3 and tissue.any() else clipped.mean())
