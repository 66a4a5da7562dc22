"""Finds the onsets of a stimulus in a channel that arrives in pieces."""

from typing import Literal, TypeAlias

import numpy as np

from benchside.processing.signals.arrays import runs
from benchside.streams import Array

Edge: TypeAlias = Literal["rising", "falling", "both"]


class _History:
    """The samples still needed, less the lost ones.

    The sample after a gap takes the time of the gap's start. An onset hidden by the gap then gives
    a trial that visibly lacks samples, and not one that is late by an unknown time.
    """

    def __init__(self) -> None:
        self.time_ns: Array = np.empty(0, np.int64)
        self.values: Array = np.empty(0)
        self._gap_start: Array = np.empty(0, np.int64)

    def extend(self, time_ns: Array, values: Array) -> None:
        known = np.flatnonzero(np.isfinite(values))
        starts = np.concatenate([[0], known + 1])
        times = time_ns[starts[starts < len(values)]]
        times[: len(self._gap_start)] = self._gap_start
        self.time_ns = np.concatenate([self.time_ns, times[: len(known)]])
        self.values = np.concatenate([self.values, values[known]])
        self._gap_start = times[len(known) :]

    def keep_from(self, index: int) -> None:
        self.time_ns, self.values = self.time_ns[index:], self.values[index:]


class EdgeFinder:
    """Crossings of a threshold. Those within the dead time after an onset do not count."""

    def __init__(self, edge: Edge, threshold: float, dead_time_s: float) -> None:
        self.edge = edge
        self.threshold = threshold
        self.dead_time_ns = round(dead_time_s * 1e9)
        self._history = _History()
        self._ready_ns = np.iinfo(np.int64).min

    def find(self, time_ns: Array, values: Array) -> list[tuple[int, float]]:
        """The time of each new onset, with 1 for a rising edge and -1 for a falling one."""
        history = self._history
        history.extend(time_ns, values)
        high = history.values > self.threshold
        onsets = []
        for index in np.flatnonzero(high[1:] != high[:-1]) + 1:
            wanted = self.edge in ("both", "rising" if high[index] else "falling")
            if wanted and (onset_ns := int(history.time_ns[index])) >= self._ready_ns:
                onsets.append((onset_ns, 1.0 if high[index] else -1.0))
                self._ready_ns = onset_ns + self.dead_time_ns
        history.keep_from(-1)
        return onsets


class StepFinder:
    """Jumps from one level to another. A jump may take several samples, as after a filter."""

    def __init__(self, min_step: float) -> None:
        self.min_step = min_step
        self._history = _History()

    def find(self, time_ns: Array, values: Array) -> list[tuple[int, float]]:
        """The time and size of each step that has ended. Its time is when it passed half way."""
        history = self._history
        history.extend(time_ns, values)
        levels = history.values
        steps, unfinished = [], -1
        for first, last in runs(np.abs(np.diff(levels)) > self.min_step / 4):
            size = float(levels[last] - levels[first])
            if last == len(levels) - 1:
                unfinished = first
            elif abs(size) >= self.min_step:
                half_way = np.argmax((levels[first : last + 1] - levels[first]) / size >= 0.5)
                steps.append((int(history.time_ns[first + half_way]), size))
        history.keep_from(unfinished)
        return steps
