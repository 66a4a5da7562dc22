"""Measures of responses to a step. A response starts at the step, from a baseline of zero."""

from typing import NamedTuple

import numpy as np

from benchside.processing.signals.arrays import samples, slope, smooth
from benchside.streams import Array

BASELINE_S = 0.1
SETTLED_WITHIN = 0.05
SMOOTHING_S = 0.02


def without_baseline(responses: Array, rate_hz: float) -> Array:
    """Subtracts the first 100 ms, in which the eyes cannot have answered yet."""
    baseline = responses[..., : samples(BASELINE_S, rate_hz)].mean(axis=-1, keepdims=True)
    return np.asarray(responses - baseline)


def final_value(responses: Array) -> Array:
    """The mean of the last eighth, which is 250 ms of 2 s."""
    return np.asarray(responses[..., -_final_samples(responses) :].mean(axis=-1))


def _final_samples(responses: Array) -> int:
    return max(1, int(responses.shape[-1]) // 8)


def velocity(response: Array, rate_hz: float) -> Array:
    return slope(response, samples(SMOOTHING_S, rate_hz)) * rate_hz


class Measures(NamedTuple):
    """All are positive, for divergence too, and NaN where there is none to give."""

    amplitude_deg: float = np.nan
    latency_s: float = np.nan
    peak_velocity_deg_s: float = np.nan
    settling_time_s: float = np.nan


def measure(response: Array, rate_hz: float) -> Measures:
    """Latency ends when the velocity reaches a tenth of its peak, on the way to the response.

    Settling time runs from the step until the response stays within 5% of its final value.
    """
    final_deg = float(final_value(response))
    onward, amplitude_deg = response * np.sign(final_deg), abs(final_deg)
    position, speed = smooth(onward, samples(0.04, rate_hz)), velocity(onward, rate_hz)
    # Searching backward from where it is plainly under way is not misled by noise before it.
    under_way = np.argmax(position > 0.15 * amplitude_deg)
    start = np.flatnonzero(speed[:under_way] < 0.1 * speed.max()).max(initial=-1) + 1
    before_final = position[: -_final_samples(response)]
    unsettled = np.abs(before_final - amplitude_deg) > SETTLED_WITHIN * amplitude_deg
    settled = np.flatnonzero(unsettled).max(initial=-1) + 1
    settling_time_s = np.nan if unsettled[-1] else settled / rate_hz
    return Measures(amplitude_deg, start / rate_hz, speed.max(), settling_time_s)


def main_sequence(amplitudes_deg: Array, peak_velocities_deg_s: Array) -> float:
    """The slope of peak velocity against amplitude, through the origin, in 1/s."""
    return float(amplitudes_deg @ peak_velocities_deg_s / (amplitudes_deg @ amplitudes_deg))


def outliers(responses: Array, among: Array) -> Array:
    """Which responses lie far from the median of `among`, by the median and MAD of distances."""
    typical = _median(among)
    usual = np.linalg.norm(among - typical, axis=-1)
    middle = _median(usual)
    # Distances are skewed, and few of them give a poor MAD, so the limit has a floor.
    limit = max(
        middle + 5 * 1.4826 * _median(np.abs(usual - middle)),
        3 * middle,
        0.2 * np.linalg.norm(typical),
    )
    return np.asarray(np.linalg.norm(responses - typical, axis=-1) > limit)


def _median(values: Array) -> Array:
    """The upper median along the first axis, at a fraction of `np.median`'s overhead."""
    return np.asarray(np.sort(values, axis=0)[len(values) // 2])
