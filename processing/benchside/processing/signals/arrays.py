"""Small operations on evenly sampled signals."""

import numpy as np

from benchside.streams import Array


def samples(seconds: float, rate_hz: float) -> int:
    """The nearest count of samples, and one at least."""
    return max(1, round(seconds * rate_hz))


def runs(mask: Array) -> Array:
    """Each stretch of true values, as a row of (first index, one past the last)."""
    padded = np.concatenate([[False], mask, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def bridge(values: Array) -> Array:
    """One channel, with straight lines across its NaNs."""
    known = np.flatnonzero(np.isfinite(values))
    if len(known) in (0, len(values)):
        return values
    return np.asarray(np.interp(np.arange(len(values)), known, values[known]))


def smooth(values: Array, reach: int) -> Array:
    """One channel's mean over `reach` samples on either side, the nearest weighted most."""
    weights = reach + 1.0 - np.abs(np.arange(-reach, reach + 1))
    return _slide(values, weights / weights.sum())


def slope(values: Array, reach: int) -> Array:
    """One channel's change per sample, from a line fitted to `reach` samples on either side."""
    offsets = np.arange(-reach, reach + 1.0)
    return _slide(values, offsets / (offsets @ offsets))


def trend(values: Array, reach: int) -> Array:
    """One channel's running median over `reach` samples on either side.

    It is computed at a few places and joined by lines, which is many times faster.
    """
    centres = np.arange(0, len(values), max(1, reach // 4))
    last = len(values) - 1
    mirrored = last - np.abs(last - np.abs(centres[:, None] + np.arange(-reach, reach + 1)))
    windows = values.take(mirrored, mode="clip")
    return np.asarray(np.interp(np.arange(len(values)), centres, np.sort(windows)[:, reach]))


def resample(time_s: Array, channels: Array, wanted_s: Array, shortest_gap_s: float) -> Array:
    """The rows of `channels` at evenly spaced times, NaN in gaps of `shortest_gap_s` or more.

    Shorter gaps are bridged. A faster signal is smoothed first, so that its noise is not aliased.
    """
    period_s = np.sort(np.diff(time_s))[(len(time_s) - 1) // 2]
    known = np.isfinite(channels).all(axis=0)
    if not period_s or not known.any():
        return np.full((len(channels), len(wanted_s)), np.nan)
    if (reach := round((wanted_s[1] - wanted_s[0]) / period_s) - 1) > 0:
        channels = np.array([smooth(bridge(channel), reach) for channel in channels])
    time_s = time_s[known]
    result = np.array([np.interp(wanted_s, time_s, channel[known]) for channel in channels])
    edges_s = np.concatenate([[wanted_s[0] - 1e-9], time_s, [wanted_s[-1] + 1e-9]])
    for gap in np.flatnonzero(np.diff(edges_s) >= shortest_gap_s + 0.75 * period_s):
        result[:, (wanted_s > edges_s[gap]) & (wanted_s < edges_s[gap + 1])] = np.nan
    return result


def _slide(values: Array, weights: Array) -> Array:
    reach = len(weights) // 2
    padded = values.take(np.arange(-reach, len(values) + reach), mode="clip")
    return np.correlate(padded, weights)
