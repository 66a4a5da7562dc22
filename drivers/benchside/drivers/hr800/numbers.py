"""Lines of numbers to arrays."""

import numpy as np

from benchside.streams import Array

LARGEST = float(np.finfo(np.float32).max)


def parse_rows(lines: list[bytes], leading: int, channels: int) -> tuple[Array, Array]:
    """The `leading` columns as float64 and the rest as float32. Raises `ValueError`."""
    table = load(lines).reshape(len(lines), leading + channels)
    return table[:, :leading].copy(), table[:, leading:].astype(np.float32)


def load(lines: list[bytes]) -> Array:
    table = np.loadtxt(lines, comments=None, ndmin=2, encoding="ascii")
    if (np.abs(table) > LARGEST).any():
        raise ValueError("A number is out of range.")
    return table


def is_number(word: bytes) -> bool:
    try:
        return b"_" not in word and not abs(float(word)) > LARGEST
    except ValueError:
        return False
