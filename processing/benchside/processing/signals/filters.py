"""Filters for samples that arrive in pieces. Rows are samples, and columns are channels."""

from typing import Self

import numpy as np

from benchside.streams import Array, BenchsideError

NOTCH_QUALITY = 30.0


class CausalFilter:
    """Second-order sections that start at rest on each channel's first value.

    A lost sample stays NaN. Meanwhile the filter is fed the last known value, so that it recovers.
    """

    def __init__(self, sections: Array, channels: int) -> None:
        self.sections = sections
        self._gain_at_rest = np.prod(sections[:, :3].sum(axis=1) / sections[:, 3:].sum(axis=1))
        self._state = np.zeros((len(sections), 2, channels))
        self._first = np.full(channels, np.nan)
        self._last = np.zeros(channels)

    @classmethod
    def butterworth(
        cls,
        rate_hz: float,
        channels: int,
        *,
        lowpass_hz: float | None = None,
        highpass_hz: float | None = None,
        notch_hz: float | None = None,
        order: int = 4,
    ) -> Self:
        from scipy import signal

        highest_hz = max(lowpass_hz or 0, highpass_hz or 0, notch_hz or 0)
        if highest_hz >= rate_hz / 2:
            raise BenchsideError(
                f"Cannot filter at {highest_hz:g} Hz: samples at {rate_hz:g} Hz hold only "
                f"frequencies below {rate_hz / 2:g} Hz."
            )
        sections = [
            signal.butter(order, corner_hz, kind, fs=rate_hz, output="sos")
            for kind, corner_hz in (("lowpass", lowpass_hz), ("highpass", highpass_hz))
            if corner_hz
        ]
        if notch_hz:
            sections.append(np.concatenate(signal.iirnotch(notch_hz, NOTCH_QUALITY, rate_hz)))
        return cls(np.vstack(sections), channels)

    def transform(self, values: Array) -> Array:
        from scipy.signal import sosfilt

        known, channels = np.isfinite(values), np.arange(values.shape[1])
        first = values[known.argmax(axis=0), channels]
        self._first = np.where(np.isfinite(self._first), self._first, first)
        latest = np.maximum.accumulate(known * np.arange(1, len(values) + 1)[:, None])
        held = np.vstack([self._last, np.where(known, values, 0) - self._first])[latest, channels]
        self._last = held[-1]
        filtered, self._state = sosfilt(self.sections, held, axis=0, zi=self._state)
        return np.where(known, filtered + self._gain_at_rest * self._first, np.nan)


class Decimator:
    """Gives one row for every `factor`. It looks `reach` rows ahead, and so delays nothing.

    Both methods take rows with `reach` more on either side of those to be decimated.
    """

    def __init__(self, factor: int) -> None:
        self.factor = factor
        self.reach = 10 * factor
        offsets = np.arange(-self.reach, self.reach + 1)
        # The cutoff is at 80% of the new Nyquist frequency, so that the stop band begins there.
        self._taps = np.sinc(0.8 * offsets / factor) * np.hamming(len(offsets))
        self._own = np.arange(factor) - factor // 2

    def kept(self, rows: int) -> Array:
        return np.arange(self.reach, rows - self.reach, self.factor)

    def smoothly(self, values: Array) -> Array:
        """Behind a low-pass filter. A row is lost if any of those that it stands for was."""
        known = np.isfinite(values)
        lost = ~known[self.kept(len(values))[:, None] + self._own].all(axis=1)
        total, weight = self._weighted(np.where(known, values, 0.0)), self._weighted(known * 1.0)
        return np.asarray(np.divide(total, weight, out=np.full_like(total, np.nan), where=~lost))

    def sharply(self, values: Array) -> Array:
        """For levels such as a trigger's: keeps the largest change, so that no pulse is missed."""
        rows = self.kept(len(values))[:, None] + self._own
        change = np.abs(values[rows].astype(float) - values[rows[:, :1] - 1])
        largest = np.nan_to_num(change, nan=-1).argmax(axis=1, keepdims=True)
        return np.take_along_axis(values[rows], largest, axis=1)[:, 0]

    def _weighted(self, values: Array) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(values, len(self._taps), axis=0)
        return np.asarray(np.einsum("...t,t", windows[:: self.factor], self._taps))
