"""When samples were taken, judged by when they arrived.

USB delivers samples late and in bursts, but never early. So the device's clock is the line that
the earliest arrivals trace against the sample number: an edge of their lower convex hull.
"""

import numpy as np

from benchside.streams import Array

WINDOW_NS = 60 * 10**9
TOLERANCE = 0.02  # A ceramic resonator is off by up to 0.5%.
SETTLE_NS = 10**9
JITTER_NS = 2 * 10**6


class Arrivals:
    def __init__(self) -> None:
        self.count = 0
        self._first_ns = 0
        self._hull: list[tuple[float, int]] = []  # Of sample number and arrival.

    @property
    def span_ns(self) -> int:
        return self._hull[-1][1] - self._first_ns

    def add(self, index: float, arrival_ns: int) -> None:
        """Notes that the sample `index` had arrived by `arrival_ns`."""
        hull, point = self._hull, (index, arrival_ns)
        if not hull:
            self._first_ns = arrival_ns
        elif index <= hull[-1][0]:
            return
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) >= _slope(hull[-1], point):
            hull.pop()
        hull.append(point)
        while len(hull) > 2 and hull[1][1] < arrival_ns - WINDOW_NS:
            del hull[0]
        self.count += 1

    def period_ns(self) -> float | None:
        """The slope of the line, once there are two arrivals."""
        return _slope(*self._edge()) if len(self._hull) > 1 else None

    def time_ns(self, index: float, period_ns: float) -> int:
        """The latest time for a sample that puts no recent sample after its arrival."""
        recent = (point for point in self._hull if point[1] >= self._hull[-1][1] - WINDOW_NS)
        return min(arrival_ns + round((index - at) * period_ns) for at, arrival_ns in recent)

    def _edge(self) -> tuple[tuple[float, int], tuple[float, int]]:
        """The edge halfway through the window, which is the line nearest to all its arrivals."""
        middle_ns = self._hull[-1][1] - min(self.span_ns, WINDOW_NS) // 2
        end = next(i for i, (_, ns) in enumerate(self._hull) if i and ns >= middle_ns)
        return self._hull[end - 1], self._hull[end]


class SampleClock:
    """Gives times that follow the arrivals' line smoothly, and never stray far from `rate_hz`."""

    def __init__(self, arrivals: Arrivals, rate_hz: float, not_before_ns: int) -> None:
        self.arrivals = arrivals
        self.nominal_ns = 1e9 / rate_hz
        self._index = 0
        start_ns = arrivals.time_ns(0, self._fitted_period_ns() or self.nominal_ns)
        self._next_ns = max(start_ns, not_before_ns + round(self.nominal_ns))

    def due_ns(self, index: float) -> int:
        """About when a sample that has no time yet will have been taken."""
        return self._next_ns + round((index - self._index) * self.nominal_ns)

    def times_ns(self, count: int) -> Array:
        """The times of the next `count` samples."""
        step_ns = self.nominal_ns
        if period_ns := self._fitted_period_ns():
            error_ns = self.arrivals.time_ns(self._index, period_ns) - self._next_ns
            correction = error_ns / max(SETTLE_NS, count * period_ns)
            step_ns = period_ns * (1 + min(max(correction, -TOLERANCE), TOLERANCE))
        times = self._next_ns + (np.arange(count) * step_ns).astype(np.int64)
        self._index += count
        self._next_ns += round(count * step_ns)
        return times

    def _fitted_period_ns(self) -> float | None:
        """None if the arrivals do not follow the rate at all, as in a fast playback."""
        drift = (self.arrivals.period_ns() or 0) / self.nominal_ns - 1
        if abs(drift) > TOLERANCE:
            return None
        # Over a short span jitter looks like drift, so believe a drift as far as it stands out.
        noise = JITTER_NS / min(self.arrivals.span_ns, WINDOW_NS)
        return self.nominal_ns * (1 + drift**3 / (drift**2 + noise**2))


def round_rate(rate_hz: float, tolerance: float) -> float:
    """The roundest number that a measured rate could stand for."""
    candidates = (float(f"{rate_hz:.{digits}g}") for digits in range(1, 18))
    return next(rounded for rounded in candidates if abs(rounded / rate_hz - 1) <= tolerance)


def _slope(first: tuple[float, int], second: tuple[float, int]) -> float:
    return (second[1] - first[1]) / (second[0] - first[0])
