"""Noticing, by its neighbours, a number that lost its sign or a digit on the way."""

import math

JUMP = 10  # In usual steps, which noise never takes.
FIT = 4  # Likewise.
MEMORY = 50  # Samples.


class Continuity:
    """Follows one eye's printed values, and how far they usually step."""

    def __init__(self) -> None:
        self._last = self._step = 0.0
        self._count = 0

    def saw(self, value: float) -> None:
        if not math.isnan(value):
            if self._count:
                self._step += (abs(value - self._last) - self._step) / min(self._count, MEMORY)
            self._last = value
            self._count += 1

    def jumps(self, text: bytes) -> bool:
        jump = abs(float(text) - self._last)
        return jump > JUMP * self._step and self._count > MEMORY and jump > JUMP * _resolution(text)

    def maimed(self, text: bytes, following: float) -> bool:
        """Whether `text` stands out alone, and one more character would put it back in line.

        Any other spike may be what the sensor gave, and is kept.
        """
        moved = abs(following - self._last)
        if not self.jumps(text) or abs(float(text) - self._last) < FIT * moved:
            return False
        middle, slack = (self._last + following) / 2, FIT * max(self._step, _resolution(text))
        return any(abs(float(whole) - middle) <= moved + slack for whole in _originals(text))


def _resolution(text: bytes) -> float:
    return 10.0 ** -len(text.partition(b".")[2])


def _originals(text: bytes) -> list[bytes]:
    """What `text` could have been before it lost its minus sign or a digit before the point."""
    sign = int(text.startswith((b"-", b"+")))
    places = range(sign, len(text) - len(text.lstrip(b"+-0123456789")) + 1)
    longer = [b"%b%d%b" % (text[:at], digit, text[at:]) for at in places for digit in range(10)]
    return longer if sign else [b"-" + text, *longer]
