"""Counting lost samples by a device's own counter, which wraps."""

MOST_LOST = 1000
MOST_LOST_AT_FIRST_WRAP = 8


class Counter:
    """Unless told, takes the counter to wrap at the next power of two or of ten."""

    def __init__(self, wrap: int | None) -> None:
        self._wrap = wrap
        self._last: int | None = None

    def saw(self, value: int) -> None:
        """Notes a value that is believed. The first wrap that it shows settles the question."""
        last, self._last = self._last, value
        if last is not None and value < last and self.lost_between(last, value) is not None:
            self._wrap = self._wrap or _round_above(last)

    def lost_between(self, first: int, second: int) -> int | None:
        """None if the two are too far apart to tell."""
        lost = second - first - 1
        if self._wrap:
            lost, most = lost % self._wrap, min(MOST_LOST, self._wrap // 2)
        elif second < first:
            # A board that restarts counts from 0 too, but seldom from just below a round number.
            lost, most = lost % _round_above(first), MOST_LOST_AT_FIRST_WRAP
        else:
            most = MOST_LOST
        return lost if 0 <= lost <= most else None


def _round_above(value: int) -> int:
    return int(max(100, min(2 ** value.bit_length(), 10 ** len(str(value)))))
