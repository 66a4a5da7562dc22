"""Decimation, for ADCs that cannot sample as slowly as wanted."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchside.streams import Array

HALF_WIDTH_ROWS = 6
CUTOFF = 0.4  # Of the output's rate.
TAP_SCALE = 2**20


class Decimator:
    """Output row k stands at input row `k * factor`, so the filter shifts nothing in time.

    The columns `smooth` go through a low-pass filter. The others, such as a trigger, keep their
    steps sharp and their pulses, however short.
    """

    def __init__(self, factor: int, smooth: list[int]) -> None:
        self.factor, self.smooth = factor, smooth
        self._half = HALF_WIDTH_ROWS * factor
        offsets = np.arange(-self._half, self._half + 1)
        taps = np.sinc(2 * CUTOFF * offsets / factor) * np.hamming(len(offsets))
        # Sums of whole numbers are exact, so the output cannot depend on how the input was split.
        self._taps = np.rint(TAP_SCALE * taps / taps.sum())
        self._past: Array | None = None

    def process(self, rows: Array) -> Array:
        if self.factor == 1 or not len(rows):
            return rows
        past = np.repeat(rows[:1], self._half, axis=0) if self._past is None else self._past
        rows = self._past = np.concatenate([past, rows])
        if len(rows) < len(self._taps):
            return rows[:0]
        windows = sliding_window_view(rows, len(self._taps), axis=0)[:: self.factor]
        self._past = rows[len(windows) * self.factor :]

        since_last = windows[:, :, self._half - self.factor : self._half + 1]
        farthest = np.abs(since_last - since_last[:, :, :1]).argmax(axis=2, keepdims=True)
        output = np.take_along_axis(since_last, farthest, axis=2)[:, :, 0]
        output[:, self.smooth] = windows[:, self.smooth] @ self._taps / self._taps.sum()
        return output

    def flush(self, rows: Array) -> Array:
        """Takes the last rows, and finishes as if the very last had lasted."""
        output = self.process(rows)
        if self._past is None:
            return output
        rest = self.process(np.repeat(self._past[-1:], self._half, axis=0))
        self._past = None
        return np.concatenate([output, rest])
