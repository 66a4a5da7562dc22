"""A decoded picture, and the steps to one that are the same in every format."""

import math
from dataclasses import dataclass

import numpy as np

from benchside.streams import Array, BenchsideError

MAX_PIXELS = 150_000_000  # In one picture.
MAX_BYTES = 1_000_000_000  # In one file, on disk or decoded.
MAX_PAGES = 10_000
SENSOR_BITS = (10, 12, 14, 16)
BLANK_END_BYTES = 64
# Programs that know nothing of the optics write a resolution for printing: 72 to 1,200 dpi.
LARGEST_PIXEL_UM = 20.0


class Unsupported(BenchsideError):
    """A picture that is past a limit, or of a kind that is not read."""


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Array
    """Upright, in the file's own type: (height, width) if grey, (height, width, 3) if colour."""
    pixel_size_um: float
    """NaN if the file does not say."""
    full_scale: float
    """The value of white, such as 255 or 4095."""
    page: int = 0
    ends_blank: bool = False
    """Whether its last bytes are zeros, as in a pre-allocated file that is not full yet."""


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise Unsupported(
            f"it has {width:,} x {height:,} pixels, and the limit is {MAX_PIXELS // 10**6} million"
        )


def too_large(size_bytes: int) -> str:
    return f"it takes {size_bytes / 1e9:.2f} GB, and the limit is {MAX_BYTES / 1e9:g} GB"


def ends_blank(raw: bytes | memoryview, row_bytes: int) -> bool:
    """Whether uncompressed pixels end in zeros. Raises where only a stopped writer explains it."""
    if any(raw[-BLANK_END_BYTES:]):
        return False
    written = len(bytes(raw).rstrip(b"\0"))
    last_row = bytes(raw[max(0, written - row_bytes) : written])
    # A black band starts with a row, and a black border or background shows in the row before.
    few_bytes = 4 + row_bytes / 100
    in_mid_row = 0 < written % row_bytes < row_bytes - 2 * few_bytes
    if in_mid_row and len(raw) - written > row_bytes and last_row.count(0) < few_bytes:
        raise ValueError(f"its pixels break off after {written / len(raw):.0%}, and zeros follow")
    return True


def upright(pixels: Array, orientation: int) -> Array:
    """`pixels` as they are meant to be seen, given the orientation tag of TIFF and EXIF."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def apply_palette(indices: Array, palette: Array) -> Array:
    """Colours for `indices`, unless the 8-bit `palette` only tints grey levels for display."""
    ramp = np.linspace(0, palette[-1], len(palette))
    if len(palette) >= 256 and palette[-1].any() and np.abs(palette - ramp).max() <= 2:
        return indices
    colours: Array = (palette[:, 0] if (palette == palette[:, :1]).all() else palette)[indices]
    return colours


def full_scale(pixels: Array, bits: int = 0) -> float:
    """Few files say that they hold 12 bits in 16. Then the brightest pixel has to tell."""
    finite = np.isfinite(pixels) if pixels.dtype.kind == "f" else True
    top = float(np.max(pixels, where=finite, initial=0))
    if pixels.dtype.kind == "f":
        depths: tuple[int, ...] = (8, *SENSOR_BITS) if top > 1.5 else (1,)
    elif 0 < bits < 8 * pixels.itemsize:
        depths = (bits, 8 * pixels.itemsize)
    else:
        depths = SENSOR_BITS if pixels.itemsize > 1 else (8,)
    return next((2.0**depth - 1 for depth in depths if top < 2**depth), top)


def pixel_size_um(pixels_per_inch: float) -> float:
    size_um = 25_400 / pixels_per_inch if pixels_per_inch > 0 else math.nan
    return size_um if size_um <= LARGEST_PIXEL_UM else math.nan
