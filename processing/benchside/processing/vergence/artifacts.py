"""Finds blinks and saccades in eye positions.

A position is in degrees, with a row for each sample and a column for each eye or direction.
"""

from typing import NamedTuple

import numpy as np

from benchside.processing.signals.arrays import bridge, runs, samples, slope, smooth, trend
from benchside.streams import Array

SHORTEST_BLINK_S = 0.02  # A shorter gap is a dropped sample.
FASTEST_EYE_DEG_S = 1500.0
WIDEST_GLANCE_DEG = 20.0
SMALLEST_SWING_DEG = 3.0
OVERSHOOT_S = 0.05  # A swing this brief may be the end of a saccade,
WIDEST_OVERSHOOT_DEG = 8.0  # unless it is wider than this.
LID_DEG_S = 20.0  # Around a blink, the lid is taken to move the signal until it is this slow,
LID_S = 0.2  # for this long at most,
LID_PAUSE_S = 0.03  # and through pauses as short as this.

SACCADE_PEAK_DEG_S = 25.0
SACCADE_EDGE_DEG_S = 12.0
SACCADE_OVER_NOISE = 5.0
SHORTEST_SACCADE_S = 0.008
WOBBLE_S = 0.04  # The eye oscillates for so long after a saccade.

RAILED_S = 0.25
RAIL_APPROACH_S = 0.1
RAIL_APPROACH_SHARE = 0.1  # Of the whole movement.
NOISY_REVERSALS = 5


class Saccade(NamedTuple):
    start: int
    stop: int
    amplitude_deg: float


def find_blinks(position: Array, rate_hz: float) -> Array:
    """Marks the samples of blinks and of lost tracking, which look alike.

    A video tracker loses the eye and gives NaN. An infrared one sees the lid, and swings.
    """
    channels = [bridge(channel) for channel in position.T]
    shut = np.logical_or.reduce([_swings(channel, rate_hz) for channel in channels])
    for start, stop in runs(np.isnan(position.sum(axis=1))):
        shut[start:stop] |= stop - start >= SHORTEST_BLINK_S * rate_hz
    if not shut.any():
        return np.asarray(shut)

    velocity = [slope(channel, samples(0.02, rate_hz)) * rate_hz for channel in channels]
    nearby = smooth(shut * 1.0, samples(LID_S, rate_hz)) > 0
    blinks = shut | (nearby & (np.linalg.norm(velocity, axis=0) > LID_DEG_S))
    for start, stop in runs(~blinks):
        blinks[start:stop] = stop - start < LID_PAUSE_S * rate_hz
    for start, stop in runs(blinks):
        blinks[start:stop] = shut[start:stop].any()
    return np.asarray(blinks)


def _swings(channel: Array, rate_hz: float) -> Array:
    """Excursions that no eye makes: too far, too fast, onto a rail, or with no fixation in them."""
    found = np.zeros(len(channel), bool)
    away_deg = np.abs(channel - trend(channel, samples(0.4, rate_hz)))
    speed = np.abs(slope(channel, samples(0.008, rate_hz))) * rate_hz
    for start, stop in runs(away_deg > SMALLEST_SWING_DEG / 2):
        farthest, speeds = start + away_deg[start:stop].argmax(), speed[start:stop]
        railed = np.abs(channel[start:stop] - channel[farthest]) < 1e-9
        restless = np.mean(railed | (speeds > 0.15 * speeds.max())) > 0.65
        limit_deg = WIDEST_GLANCE_DEG
        if restless and start > 0 and stop < len(channel):
            brief = stop - start <= OVERSHOOT_S * rate_hz
            limit_deg = WIDEST_OVERSHOOT_DEG if brief else SMALLEST_SWING_DEG
        found[start:stop] = away_deg[farthest] > limit_deg
    return np.asarray(found | (speed > FASTEST_EYE_DEG_S))


def is_railed(channel: Array, rate_hz: float) -> bool:
    """Whether a noisy signal runs into a limit and rests there, or leaves one at speed.

    A signal with coarse steps can rest on its last step too, but it comes to that slowly.
    """
    steps = np.diff(channel)
    if np.count_nonzero(steps[1:] * steps[:-1] < 0) < NOISY_REVERSALS:
        return False
    reach = round(RAIL_APPROACH_S * rate_hz)
    for limit in (channel.min(), channel.max()):
        for start, stop in runs(np.abs(channel - limit) < 1e-9):
            if stop - start >= RAILED_S * rate_hz:
                around = channel[max(0, start - reach) : stop + reach]
                if np.ptp(around) > RAIL_APPROACH_SHARE * np.ptp(channel):
                    return True
    return False


def find_saccades(position: Array, rate_hz: float, blinks: Array | None = None) -> list[Saccade]:
    """Peaks of velocity that stand out from the noise and from slow movement, such as pursuit."""
    blinks = np.zeros(len(position), bool) if blinks is None else blinks
    velocities = (slope(bridge(channel), samples(0.008, rate_hz)) for channel in position.T)
    velocity = rate_hz * np.column_stack([v - trend(v, samples(0.1, rate_hz)) for v in velocities])
    speed = np.linalg.norm(velocity, axis=1)
    noise = trend(speed, samples(0.25, rate_hz))

    saccades: list[Saccade] = []
    last_peak = 0.0
    for first, last in runs(speed > np.maximum(SACCADE_PEAK_DEG_S, SACCADE_OVER_NOISE * noise)):
        peak = first + speed[first:last].argmax()
        soon = saccades and peak < saccades[-1].stop + WOBBLE_S * rate_hz
        if soon and speed[peak] < last_peak:
            continue
        # It lasts while the eye keeps its direction, which leaves out the wobble that follows.
        onward = velocity @ velocity[peak] / speed[peak]
        spans = runs(onward > max(SACCADE_EDGE_DEG_S, 0.05 * speed[peak]))
        start, stop = spans[np.searchsorted(spans[:, 1], peak, side="right")].tolist()
        if stop - start >= SHORTEST_SACCADE_S * rate_hz and not blinks[start:stop].any():
            saccades.append(Saccade(start, stop, float(onward[start:stop].sum() / rate_hz)))
            last_peak = speed[peak]
    return saccades
