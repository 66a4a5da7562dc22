"""The quick way through lines as LabSpec writes them, to the same values as `np.loadtxt`.

LabSpec writes six digits, so nearly every number fits a 64-bit word, and all its characters can be
worked on at once.
"""

import numpy as np

from benchside.drivers.hr800.numbers import load
from benchside.streams import Array
from benchside.streams.compiled import compiled

WORD_BYTES = 8
ONES = 0x0101010101010101
TAB, FEED, RETURN, SPACE, MINUS, ZERO = b"\t\n\r -0"


def parse_tidy_rows(text: bytes, leading: int, channels: int, mark: bytes) -> tuple[Array, Array]:
    """The `leading` columns as float64 and the rest as float32. Raises `ValueError` if untidy."""
    text = b"0" * WORD_BYTES + b"\n" + text
    count, has_returns = leading + channels, text.endswith(b"\r\n")
    breaks = _breaks(np.frombuffer(text, np.uint8), count, has_returns)
    if len(breaks) < 2:
        raise ValueError("A line has another count of numbers.")
    before, ends = (part.reshape(-1, count + has_returns) for part in (breaks[:-1], breaks[1:]))
    words = np.ndarray(len(text) - WORD_BYTES + 1, "<i8", text, strides=1)
    values = np.empty((len(ends), count))
    if others := _short_numbers(words, before, ends, ord(mark), values):
        if others > values.size / 4:
            raise ValueError("Too many numbers are long.")
        places = np.divmod(np.flatnonzero(np.isnan(values)), count)
        values[places] = _any_numbers(text, before[places], ends[places], mark)
    return values[:, :leading].copy(), values[:, leading:].astype(np.float32)


def _any_numbers(text: bytes, before: Array, ends: Array, mark: bytes) -> Array:
    numbers = b"".join(map(text.__getitem__, map(slice, before.tolist(), ends.tolist())))
    numbers = numbers.translate(bytes.maketrans(b"\n." + mark, b"\t?."))
    return load([b"0" + numbers])[0, 1:].reshape(before.shape)


@compiled
def _breaks(characters: Array, count: int, has_returns: bool) -> Array:
    """Where the tabs and line ends are. Empty unless each line has `count` numbers."""
    breaks, found, tabs = np.empty(len(characters), np.int32), 0, 0
    for at in range(len(characters)):
        breaks[np.uint64(found)] = at
        found += characters[at] <= SPACE
    for character in characters:
        tabs += character == TAB
    lines, spare = divmod(found - 1, count + has_returns)
    is_tidy = not spare and tabs == lines * (count - 1)
    for end in range(0, found, count + has_returns):
        is_tidy &= characters[breaks[end]] == FEED
        is_tidy &= not (has_returns and end) or characters[breaks[end] - 1] == RETURN
    return breaks[: found * is_tidy]


@compiled
def _short_numbers(words: Array, before: Array, ends: Array, mark: int, values: Array) -> int:
    """Leaves NaN for what is not short, and returns how often."""
    others, line = 0, np.empty(values.shape[1], np.int64)
    for row in range(len(values)):
        for column in range(len(line)):
            line[column] = words[np.uint32(ends[row, column] - WORD_BYTES)]
        for column in range(len(line)):
            value = _number(line[column], ends[row, column] - before[row, column] - 1, mark)
            values[row, column] = value
            others += np.isnan(value)
    return others


@compiled
def _number(word: int, length: int, mark: int) -> float:
    """What the top `length` bytes spell, if that is just a sign, digits and a mark. Or else NaN."""
    word ^= ZERO * ONES  # Digits become 0 to 9.
    spare_bits = (8 * (WORD_BYTES - length)) & 63
    is_negative = ((word >> spare_bits) & 0xFF) == (MINUS ^ ZERO)
    is_short = (length <= WORD_BYTES) & (((word >> 56) & 0xFF) <= 9)
    word &= -1 << ((spare_bits + 8 * is_negative) & 63)

    marks = word ^ ((mark ^ ZERO) * ONES)
    marks = (((marks - ONES) & ~marks) >> 7) & ONES  # A 1 in each byte that was a mark.
    marks &= -marks  # Only the first, so that a second one spoils the digits.
    word &= ~(marks * 0xFF)
    word += (word & (max(marks, 1) - 1)) * 0xFF  # The digits before it close the gap.
    is_short &= ((((word + 0x76 * ONES) | word) >> 7) & ONES) == 0  # No byte is over 9.

    # Neighbours join three times: into numbers of two digits, of four and of eight.
    word = ((word * (10 * 2**8 + 1)) >> 8) & 0x00FF00FF00FF00FF
    word = ((word * (100 * 2**16 + 1)) >> 16) & 0x0000FFFF0000FFFF
    word = ((word * (10000 * 2**32 + 1)) >> 32) & 0xFFFFFFFF
    decimals = (marks * 0x0706050403020100) >> 56
    divisor = (10 if decimals & 1 else 1) * (100 if decimals & 2 else 1)
    value = word / (divisor * (10000 if decimals & 4 else 1))
    return (-value if is_negative else value) if is_short else np.nan
