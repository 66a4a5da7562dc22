"""How far another machine's clock is from ours, as round trips tell it."""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchside.streams import Array
from benchside.streams.clock import Clock, ticks_ns

MOST_DRIFT = 100e-6  # Between two computers' quartz clocks.
MOST_SLEW = 1e-3  # With a time service at work. A greater change is a step.
MOST_READINGS = 2000


class Reading(NamedTuple):
    """Our clock read `offset_ns` more than theirs, give or take `error_ns`."""

    their_ns: int
    offset_ns: int
    error_ns: int

    @property
    def our_ns(self) -> int:
        return self.their_ns + self.offset_ns

    @classmethod
    def of(cls, asked_ns: int, their_ns: int, answered_ns: int) -> "Reading":
        """They read their clock at some moment between our question and their answer."""
        return cls._between(their_ns, asked_ns - their_ns, answered_ns - their_ns)

    def aged(self, their_ns: int) -> "Reading":
        """What it says of another moment."""
        drift_ns = round(MOST_DRIFT * abs(their_ns - self.their_ns))
        return Reading(their_ns, self.offset_ns, self.error_ns + drift_ns)

    def narrowed(self, earlier: "Reading") -> "Reading":
        """What both allow, so that a slow round trip does no harm. If nothing, a clock was set."""
        both = (self, earlier.aged(self.their_ns))
        low = max(reading.offset_ns - reading.error_ns for reading in both)
        high = min(reading.offset_ns + reading.error_ns for reading in both)
        return self._between(self.their_ns, low, high) if low <= high else self

    @classmethod
    def _between(cls, their_ns: int, low_ns: int, high_ns: int) -> "Reading":
        return cls(their_ns, (low_ns + high_ns) // 2, (high_ns - low_ns + 1) // 2)


class Timebase:
    """Takes their times to ours, along straight lines between readings, which follow the drift."""

    def __init__(self, first: Reading) -> None:
        self.readings = [first]

    def add(self, reading: Reading) -> None:
        last = self.readings[-1]
        if (elapsed_ns := reading.their_ns - last.their_ns) <= 0:
            return
        leeway_ns = reading.error_ns + last.error_ns + MOST_SLEW * elapsed_ns
        if abs(reading.offset_ns - last.offset_ns) > leeway_ns:
            self.readings.clear()  # A clock was set. A line across that would stretch time.
        self.readings.append(reading)
        if len(self.readings) > MOST_READINGS:
            del self.readings[1 : MOST_READINGS // 2 : 2]

    def convert(self, their_ns: Array) -> Array:
        near = self._around(int(their_ns[0]), int(their_ns[-1]))
        # Relative to one reading, since a float cannot hold the nanoseconds since 1970.
        origin = near[0]
        xs = [reading.their_ns - origin.their_ns for reading in near]
        ys = [reading.offset_ns - origin.offset_ns for reading in near]
        drift_ns = np.interp(their_ns - origin.their_ns, xs, ys).round().astype(np.int64)
        return np.asarray(their_ns + origin.offset_ns + drift_ns)

    def at(self, their_ns: int) -> Reading:
        """The offset that `convert` uses there, and how far it could be from the truth."""
        offset_ns = int(self.convert(np.array([their_ns]))[0]) - their_ns
        near = (reading.aged(their_ns) for reading in self._around(their_ns, their_ns))
        error_ns = min(reading.error_ns + abs(reading.offset_ns - offset_ns) for reading in near)
        return Reading(their_ns, offset_ns, error_ns)

    def _around(self, first_ns: int, last_ns: int) -> Sequence[Reading]:
        start, stop = (
            bisect.bisect(self.readings, time_ns, key=lambda reading: reading.their_ns)
            for time_ns in (first_ns, last_ns)
        )
        return self.readings[max(0, start - 1) : stop + 1]


class RemoteClock(Clock):
    """A daemon's clock from another machine. `reading` compares it with `ticks_ns`."""

    def __init__(self) -> None:
        self.session = 0  # Each start of a daemon sets its clock anew.
        self.reading = Reading(0, 0, 0)
        self._last_ns = 0

    @property
    def anchor_ns(self) -> int:
        return -self.reading.offset_ns

    def now_ns(self) -> int:
        self._last_ns = max(self._last_ns, ticks_ns() + self.anchor_ns)
        return self._last_ns

    def compare(self, session: int, reading: Reading) -> None:
        self.reading = reading.narrowed(self.reading) if session == self.session else reading
        self.session = session
