"""Bringing what a camera gives to the form that the measures take."""

import math

import numpy as np
from PIL import Image

from benchside.streams import Array, BenchsideError

WORKING_PIXELS = 448 * 448
"""Larger fields of view are shrunk to this many pixels. In a field of a 20x or 40x objective, a
nucleus then still spans several."""

MIN_SIDE = 32


class NoFeatures(BenchsideError):
    """This image cannot be described, though the next one may be."""


def working_zoom(height: float, width: float) -> float:
    return min(1.0, math.sqrt(WORKING_PIXELS / (height * width)))


def to_working(pixels: Array, full_scale: float, zoom: float) -> Array:
    """Grey or RGB `pixels`, in which `full_scale` is white, in 8 bits and resized by `zoom`."""
    from benchside.processing.histology.resizing import resize  # Imports Numba.

    if pixels.shape[2:] not in ((), (3,), (4,)):
        raise NoFeatures(f"An image of the shape {pixels.shape} is neither grey nor RGB.")
    pixels = pixels[..., :3] if pixels.ndim == 3 else pixels  # Without its alpha channel.
    height, width = (round(side * zoom) for side in pixels.shape[:2])
    if min(height, width) < MIN_SIDE:
        raise NoFeatures(
            f"The image is too small: {width} x {height} pixels at the working scale, where at "
            f"least {MIN_SIDE} x {MIN_SIDE} are needed."
        )
    return resize(to_8_bits(pixels, full_scale), height, width)


def to_grey(pixels: Array) -> Array:
    return np.asarray(Image.fromarray(pixels).convert("L"))


def to_8_bits(pixels: Array, full_scale: float) -> Array:
    if not 0 < full_scale < math.inf:
        raise NoFeatures(f"The value of white must be a positive number, not {full_scale}.")
    if pixels.dtype == np.uint8 and full_scale == 255:
        return pixels
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise NoFeatures("The image has pixels that are NaN or infinite.")
    levels: Array = np.multiply(pixels, 255 / full_scale, dtype=np.float32)
    return np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)


def trim(pixels: Array) -> Array:
    """Without the dark line that cameras and resizing often leave along the edge."""
    return pixels[2:-2, 2:-2]
