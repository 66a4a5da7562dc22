"""The area, height, position and width of a band, read from the spectrum with no line shape."""

from typing import NamedTuple

import numpy as np

from benchside.processing.spectra.axis import Resampler, extent, require_within, trapezoid_weights
from benchside.streams import Array, BenchsideError, Constant
from benchside.streams.compiled import compiled

MIN_STANDARD_ERRORS = 5  # What a band's top or its area must reach.
CHORD_END_SHARE = 0.05
TOP_SIGNAL_TO_NOISE = 20


class Measures(NamedTuple):
    """`position` and `width` are NaN where the range does not show them."""

    area: Array
    height: Array
    position: Array
    width: Array  # In full, at half height.
    found: Array  # Whether the band stands above the noise.


class Band:
    """A range of the axis. It is measured above zero, or above the chord between its ends."""

    def __init__(
        self, name: str, limits: tuple[float, float], axis: Constant, *, chord: bool
    ) -> None:
        low, high = sorted(limits)
        require_within(name, low, high, axis)
        inner = np.unique(axis.value[(axis.value > low) & (axis.value < high)])
        if not len(inner):
            raise BenchsideError(
                f"{name}, from {low:g} to {high:g}, holds none of the {len(axis.value)} channels "
                f"from {extent(axis)}. Widen it."
            )
        self.x = np.concatenate([[low], inner, [high]], dtype=float)
        self.resampler = Resampler(axis.value, self.x)
        self.weights = trapezoid_weights(self.x)
        # Each end of the chord is the mean of a few channels, for less noise.
        self.end = max(round(CHORD_END_SHARE * len(self.x)), 1) if chord else 0
        # For noise of 1 in each channel.
        self.chord_variance = 1 / (2 * self.end) if chord else 0
        self.area_variance = self.weights @ self.weights + (high - low) ** 2 * self.chord_variance

    def measure(self, spectra: Array, noise: Array) -> Measures:
        """`noise` is the standard deviation in each row."""
        y = self.resampler.transform(spectra)
        if self.end:
            first, last = slice(self.end), slice(-self.end, None)
            x0, x1 = self.x[first].mean(), self.x[last].mean()
            y0, y1 = (y[:, end].mean(axis=1, keepdims=True) for end in (first, last))
            y -= y0 + (y1 - y0) * (self.x - x0) / (x1 - x0)
        area = (y * self.weights).sum(axis=1)
        height, position, width = tops = np.full((3, len(y)), np.nan)
        step = np.ptp(self.x) / max(len(self.x) - 2, 2)
        peaks, height[:], reaches = _rough_tops(y, area / step, noise)
        top_variance = 1 / (2 * reaches + 1) + self.chord_variance
        clearest = np.maximum(height / np.sqrt(top_variance), area / np.sqrt(self.area_variance))
        found = clearest > MIN_STANDARD_ERRORS * noise
        spans = step * np.maximum(2 * reaches, 1.6)
        _refine_tops(self.x, y, peaks, spans, noise.astype(float), tops)
        position[~found] = width[~found] = np.nan
        return Measures(area, height, position, width, found)


def _rough_tops(y: Array, sums: Array, noise: Array) -> tuple[Array, Array, Array]:
    """The channel and height of each top, averaged over enough of the axis to quieten the noise.

    Also how many channels that average reaches to either side.
    """
    channels, highest = y.shape[1], np.maximum(y.max(axis=1), 1e-30)
    enough = np.minimum(TOP_SIGNAL_TO_NOISE * noise / highest, channels) ** 2 / 2
    # Area over height is about the band's width, which the average must stay well within.
    room = np.abs(sums) / highest / 2
    reach = np.nan_to_num(np.minimum(np.minimum(enough, room), channels // 4)).astype(int)[:, None]
    start, stop = (np.clip(np.arange(channels) + d, 0, channels) for d in (-reach, reach + 1))
    running = np.pad(y.cumsum(axis=1), ((0, 0), (1, 0)))
    row = np.arange(len(y))[:, None]
    means = (running[row, stop] - running[row, start]) / (stop - start)
    return means.argmax(axis=1), means.max(axis=1), reach[:, 0]


@compiled
def _refine_tops(
    x: Array, spectra: Array, peaks: Array, spans: Array, noise: Array, tops: Array
) -> None:
    """`tops` holds rough heights, and receives heights, positions and widths.

    Parabolas through the top give a better height, which gives a better width, and so on. That for
    the position reaches further, since the flanks tell most about it. None reaches less far than
    its row's `spans`.
    """
    for row in range(len(spectra)):
        y, peak, height, position = spectra[row], peaks[row], tops[0, row], np.nan
        centre, least = x[peak], spans[row]
        for _ in range(4):
            left, falls_left = _half_width(x, y, peak, -1, height / 2, noise[row])
            right, falls_right = _half_width(x, y, peak, 1, height / 2, noise[row])
            reach = max(min(0.6 * (left + right), 1.5 * left, 1.5 * right), least)
            centre = _parabola(x, y, centre, reach)[1]
            if not x[0] < centre < x[-1]:
                break
            position, top = centre, _parabola(x, y, centre, max(reach / 2, least))[0]
            height = top if top > 0 else height
            for i in range(len(x)):
                if abs(x[i] - position) < abs(x[peak] - position):
                    peak = i
        tops[0, row], tops[1, row] = height, position
        if falls_left and falls_right and left + right > 0:
            tops[2, row] = left + right


@compiled
def _half_width(
    x: Array, y: Array, peak: int, step: int, half: float, noise: float
) -> tuple[float, bool]:
    """How far it is on one side to where the band falls below `half`, and whether it does.

    Noise crosses that level early and late. The true crossing is where the running sum of what lies
    above the level is greatest, and it has been passed when the sum has clearly fallen.
    """
    i, total, most, distance, falls = peak, 0.0, 0.0, 0.0, False
    while 0 <= i + step < len(x) and total >= most - 6 * noise:
        near, far = y[i] - half, y[i + step] - half
        if total >= most:
            most, falls = total, far < 0
            share = near / (near - far) if near > 0 > far else 0.0
            distance = abs(x[i] - x[peak] + share * (x[i + step] - x[i]))
        total += far
        i += step
    return distance, falls and total < most


@compiled
def _parabola(x: Array, y: Array, centre: float, reach: float) -> tuple[float, float]:
    """The height and place of the top of the parabola that fits near `centre`, or else NaN."""
    n = t1 = t2 = t3 = t4 = y0 = y1 = y2 = 0.0
    for i in range(len(x)):
        t = (x[i] - centre) / reach
        w = 1 - t * t
        if w > 0:
            n, t1, t2, t3, t4 = n + w, t1 + w * t, t2 + w * t**2, t3 + w * t**3, t4 + w * t**4
            y0, y1, y2 = y0 + w * y[i], y1 + w * y[i] * t, y2 + w * y[i] * t**2
    tt, tq, qq = t2 - t1 * t1 / n, t3 - t1 * t2 / n, t4 - t2 * t2 / n
    yt, yq = y1 - y0 * t1 / n, y2 - y0 * t2 / n
    bend = (yq * tt - yt * tq) / (qq * tt - tq * tq)
    slope = (yt - bend * tq) / tt
    offset = -slope / (2 * bend)
    if not (bend < 0 and abs(offset) < 1):
        return np.nan, np.nan
    return (y0 - slope * t1 - bend * t2) / n + slope * offset / 2, centre + offset * reach
