"""Lines of numbers to arrays.

LabSpec writes six digits, so nearly every number fits a 64-bit word. NumPy can then work on all the
characters of a number at once, which gives the values of `np.loadtxt` in a fraction of its time.
"""

from contextlib import suppress

import numpy as np

from benchside.streams import Array

WORD_BYTES = 8
BATCH_VALUES = 2**15  # So that the work stays in the processor's cache.
ZEROS = int.from_bytes(b"0" * WORD_BYTES)
POINT = ord(".") ^ ord("0")
DIVISORS = np.append(np.repeat(10.0 ** np.arange(7, -1, -1), 8), 1)  # By bits before the point.


def parse_rows(lines: list[bytes], leading: int, channels: int) -> tuple[Array, Array]:
    """The `leading` columns as float64 and the rest as float32. Raises `ValueError`."""
    if sum(map(len, lines)) < len(lines) * (leading + channels):
        raise ValueError("There are too few numbers.")
    first, rest = np.empty((len(lines), leading)), np.empty((len(lines), channels), np.float32)
    step = 1 + BATCH_VALUES // (leading + channels)
    for start in range(0, len(lines), step):
        batch = slice(start, start + step)
        with np.errstate(over="ignore"):
            first[batch], rest[batch] = _parse(lines[batch], leading, channels)
    if np.isinf(first).any() or np.isinf(rest).any():
        raise ValueError("A number is out of range.")
    return first, rest


def _parse(lines: list[bytes], leading: int, channels: int) -> tuple[Array, Array]:
    if channels > 1:
        with suppress(ValueError):
            parts = [line.rstrip().split(None, leading) for line in lines]
            rest = _short_numbers([part.pop() for part in parts], channels)
            return np.array(parts, float).reshape(len(lines), leading), rest
    table = _load(lines).reshape(len(lines), leading + channels)
    return table[:, :leading], table[:, leading:]


def _load(lines: list[bytes]) -> Array:
    return np.loadtxt(lines, comments=None, ndmin=2, encoding="ascii")


def _short_numbers(lines: list[bytes], count: int) -> Array:
    """Raises `ValueError` unless each line has `count` numbers, most short, one tab apart."""
    text = b"\t".join([b"0" * WORD_BYTES, *lines, b""])
    characters = np.frombuffer(text, np.uint8)
    breaks = np.flatnonzero(characters <= ord(" "))
    before, ends = breaks[:-1], breaks[1:]
    widths = ends - before  # With the tab.
    line_widths = [len(line) + 1 for line in lines]
    if len(ends) != len(lines) * count or np.diff(breaks[::count]).tolist() != line_widths:
        raise ValueError("A line has another count of numbers.")

    # Each word holds the characters up to the end of a number, the last in its top byte.
    words = np.ndarray(len(text) - 7, "<u8", text, strides=1).take(ends - WORD_BYTES)
    words ^= ZEROS
    spare_bits = 8 * (WORD_BYTES + 1 - widths)
    if signed := b"-" in text:
        negative = characters[1:].take(before) == ord("-")
        spare_bits += 8 * negative
    odd = (spare_bits < 0) | (words >= 10 << 56)
    words >>= spare_bits.view(np.uint64)
    words <<= spare_bits.view(np.uint64)
    divisors = _take_out_points(words) if b"." in text else None
    odd |= (words.view(np.uint8) > 9).view(np.uint64) != 0

    values = _as_integers(words).astype(float)
    if divisors is not None:
        values /= divisors
    if signed:
        np.negative(values, out=values, where=negative)
    if len(places := np.flatnonzero(odd)):
        if len(places) > len(values) / 10 or widths.min() == 1:
            raise ValueError("Too many numbers are long.")
        others = [text[start:end] for start, end in zip(before[places], ends[places], strict=True)]
        values[places] = _load([b"".join(others)])[0]
    return values.reshape(-1, count)


def _take_out_points(words: Array) -> Array:
    """Moves the digits before each point up into its place, and gives what to divide by."""
    points = (words.view(np.uint8) == POINT).view("<u8")
    points &= -points  # A second point stays, and makes the number an odd one.
    words -= points * POINT
    words += (words & (np.maximum(points, 1) - 1)) * 255
    divisors: Array = DIVISORS.take(np.bitwise_count(points - 1))
    return divisors


def _as_integers(words: Array) -> Array:
    """Joins neighbours three times: into numbers of two digits, of four and of eight."""
    for digits, keep in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF)):
        words *= (10**digits << 8 * digits) + 1
        words >>= 8 * digits
        words &= keep
    return words.view(np.int64)
