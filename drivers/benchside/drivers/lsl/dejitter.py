"""Even times for a regular stream, whose sender stamps each chunk when it gets round to it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchside.streams import Array

SETTLE_S = 1.0
SETTLE_CHUNKS = 5
FIT_S = 30
POINTS_PER_S = 100
LEAST_TOLERANCE_S = 1e-3


class Stretch(NamedTuple):
    """The times of the next samples, and how long the stream had broken off before them."""

    times_s: Array
    gap_s: float = 0.0


class Dejitter:
    """Puts samples on a line fitted to the last stamps, so it follows the device's true rate.

    Samples whose stamps leave the line are held back. If the stamps return to it they were only
    late. If they stay away for `SETTLE_S`, samples were lost, and a new line begins.
    """

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._stride = max(1, round(rate_hz / POINTS_PER_S))
        self._held = np.empty(0)
        self._chunks = 0  # Since samples were last let go.
        self._next_s: float | None = None  # When the next sample was due.
        self._count = 0  # Of the samples on the line.
        self._points = np.empty((0, 2))  # Some of their numbers and stamps.
        self._centre = np.zeros(2)
        self._period_s = self._tolerance_s = 0.0

    def add(self, stamps_s: Array, *, flush: bool = False) -> Iterator[Stretch]:
        """Gives every sample a time, in order, sooner or later. With `flush`, none is held back."""
        self._held, self._chunks = np.concatenate([self._held, stamps_s]), self._chunks + 1
        while len(self._held):
            if self._count:
                close = np.abs(self._held - self._line(len(self._held))) <= self._tolerance_s
                if close.any():
                    count = np.flatnonzero(close)[-1] + 1
                    yield Stretch(self._release(count, close[:count]))
                    continue
            settled = len(self._held) >= SETTLE_S * self._rate_hz and self._chunks >= SETTLE_CHUNKS
            if not (settled or flush):
                return
            yield self._begin()

    def _begin(self) -> Stretch:
        # A line through a long gap would suit the samples on neither side.
        jumps = np.flatnonzero(np.abs(np.diff(self._held)) > SETTLE_S / 2 + 2 / self._rate_hz)
        count, due_s = int(min(jumps + 1, default=len(self._held))), self._next_s
        self._count, self._points = 0, self._points[:0]
        times_s = self._release(count, np.ones(count, bool))
        return Stretch(times_s, 0.0 if due_s is None else times_s[0] - due_s)

    def _release(self, count: int, trusted: Array) -> Array:
        numbers = self._count + np.arange(count)
        chosen = trusted & (numbers % self._stride == 0)
        if chosen.any():
            points = np.column_stack([numbers[chosen], self._held[:count][chosen]])
            self._points = np.concatenate([self._points, points])[-FIT_S * POINTS_PER_S :]
            self._fit()
        times_s = self._line(count + 1)
        self._count, self._held, self._chunks = self._count + count, self._held[count:], 0
        self._next_s = times_s[-1]
        return times_s[:-1]

    def _fit(self) -> None:
        self._centre = self._points.mean(axis=0)
        numbers, stamps_s = (self._points - self._centre).T
        self._period_s = numbers @ stamps_s / (numbers @ numbers or 1) or 1 / self._rate_hz
        jitter_s = np.std(stamps_s - self._period_s * numbers)
        self._tolerance_s = max(LEAST_TOLERANCE_S, 0.5 / self._rate_hz, 5 * float(jitter_s))

    def _line(self, count: int) -> Array:
        numbers = self._count - self._centre[0] + np.arange(count)
        return np.asarray(self._centre[1] + self._period_s * numbers)
