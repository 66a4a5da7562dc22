"""Lines of numbers to arrays.

LabSpec writes six digits, so nearly every number fits a 64-bit word. NumPy can then work on all the
characters of a number at once, which gives the values of `np.loadtxt` in a fraction of its time.
"""

import numpy as np

from benchside.streams import Array

WORD_BYTES = 8
ZEROS = int.from_bytes(b"0" * WORD_BYTES)
DIVISORS = np.append(np.repeat(10.0 ** np.arange(7, -1, -1), 8), 1)  # By bits before the mark.
LARGEST = float(np.finfo(np.float32).max)


def parse_rows(lines: list[bytes], leading: int, channels: int) -> tuple[Array, Array]:
    """The `leading` columns as float64 and the rest as float32. Raises `ValueError`."""
    table = _load(lines).reshape(len(lines), leading + channels)
    return table[:, :leading].copy(), table[:, leading:].astype(np.float32)


def parse_tidy_rows(text: bytes, leading: int, channels: int, mark: bytes) -> tuple[Array, Array]:
    """The same for whole lines as LabSpec writes them. Raises `ValueError` for any others."""
    text = b"0" * WORD_BYTES + b"\n" + text
    before, ends = _places(text, leading + channels)
    values, is_other = _short_numbers(text, before[:, leading:], ends[:, leading:], mark)
    if len(others := np.flatnonzero(is_other)):
        if len(others) > values.size / 10:
            raise ValueError("Too many numbers are long.")
        places = np.divmod(others, channels)
        values[places] = _any_numbers(
            text, before[:, leading:][places], ends[:, leading:][places], mark
        )
    first = _any_numbers(text, before[:, :leading].ravel(), ends[:, :leading].ravel(), mark)
    return first.reshape(-1, leading), values


def is_number(word: bytes) -> bool:
    try:
        return b"_" not in word and not abs(float(word)) > LARGEST
    except ValueError:
        return False


def _load(lines: list[bytes]) -> Array:
    table = np.loadtxt(lines, comments=None, ndmin=2, encoding="ascii")
    if (np.abs(table) > LARGEST).any():
        raise ValueError("A number is out of range.")
    return table


def _places(text: bytes, count: int) -> tuple[Array, Array]:
    """Where the tab or line feed before each number is, and where the number ends."""
    characters = np.frombuffer(text, np.uint8)
    breaks = np.flatnonzero(characters <= ord(" "))
    end = b"\r\n" if text.endswith(b"\r\n") else b"\n"
    before, ends = (part.reshape(-1, count - 1 + len(end)) for part in (breaks[:-1], breaks[1:]))
    line_ends = characters[ends[:, -1:] + np.arange(1 - len(end), 1)]
    tabs = np.count_nonzero(characters == ord("\t"))
    if line_ends.tobytes() != end * len(ends) or tabs != len(ends) * (count - 1):
        raise ValueError("A line has another count of numbers.")
    return before[:, :count], ends[:, :count]


def _any_numbers(text: bytes, before: Array, ends: Array, mark: bytes) -> Array:
    numbers = b"".join(map(text.__getitem__, map(slice, before.tolist(), ends.tolist())))
    numbers = numbers.translate(bytes.maketrans(b"\n." + mark, b"\t?."))
    return _load([b"0" + numbers])[0, 1:].reshape(before.shape)


def _short_numbers(text: bytes, before: Array, ends: Array, mark: bytes) -> tuple[Array, Array]:
    """The values, and where there was something else than digits, a sign and a mark in one word."""
    # Each word holds the characters up to the end of a number, the last in its top byte.
    words = np.ndarray(len(text) - 7, "<u8", text, strides=1).take(ends - WORD_BYTES)
    words ^= ZEROS
    spare_bits = (before - ends + (WORD_BYTES + 1)) << 3
    is_other = (spare_bits < 0) | (words >= 10 << 56)
    words >>= spare_bits.view(np.uint64)
    words <<= spare_bits.view(np.uint64)
    if (words.view(np.uint8) <= 9).all():
        return _as_integers(words).astype(np.float32), is_other

    signs = _find(words, b"-") & (np.uint64(1) << spare_bits.view(np.uint64))
    marks = _find(words, mark)
    marks &= -marks  # A second one stays, and makes the number one of the others.
    words &= ~((signs | marks) * 0xFF)
    words += (words & (np.maximum(marks, 1) - 1)) * 0xFF  # The digits before it close the gap.
    is_other |= (words.view(np.uint8) > 9).view(np.uint64) != 0
    values = (_as_integers(words) / DIVISORS.take(np.bitwise_count(marks - 1))).astype(np.float32)
    return np.negative(values, out=values, where=signs != 0), is_other


def _find(words: Array, character: bytes) -> Array:
    """Words with a 1 in each byte that holds `character`."""
    found: Array = (words.view(np.uint8) == ord(character) ^ ord("0")).view("<u8")
    return found


def _as_integers(words: Array) -> Array:
    """Joins neighbours three times: into numbers of two digits, of four and of eight."""
    for digits, keep in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF)):
        words *= (10**digits << 8 * digits) + 1
        words >>= 8 * digits
        words &= keep
    return words.view(np.int64)
