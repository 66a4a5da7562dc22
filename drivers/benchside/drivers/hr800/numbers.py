"""Lines of numbers to arrays."""

from contextlib import suppress

import numpy as np

from benchside.streams import Array


def parse_rows(lines: list[bytes], leading: int, channels: int) -> tuple[Array, Array]:
    """The `leading` columns as float64 and the rest as float32. Raises `ValueError`."""
    # Most exports hold whole counts, which NumPy reads several times faster as integers.
    with suppress(ValueError):
        return _load(lines, leading, channels, "int32")
    return _load(lines, leading, channels, "float32")


def _load(lines: list[bytes], leading: int, channels: int, dtype: str) -> tuple[Array, Array]:
    row = np.dtype([("leading", "float64", (leading,)), ("rest", dtype, (channels,))])
    table = np.loadtxt(lines, row, comments=None, ndmin=1, encoding="latin-1")
    first, rest = table["leading"].copy(), table["rest"].astype(np.float32)
    if np.isinf(first).any() or np.isinf(rest).any():
        raise ValueError("A number is out of range.")
    return first, rest
