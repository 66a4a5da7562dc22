"""Ways to split a mean response into its transient and sustained components.

Each takes an ensemble whose responses rise from zero, and returns the two components as rows.
"""

from typing import Literal

import numpy as np

from benchside.processing.signals.arrays import samples, smooth
from benchside.processing.vergence.ensemble import Ensemble
from benchside.processing.vergence.measures import SMOOTHING_S, final_value, velocity
from benchside.streams import Array

FAST_PHASE_ENDS = 0.5  # At this share of the peak velocity.
LARGEST_REMAINDER = 0.15  # Of a transient at its end, as a share of the response.


def constrained(ensemble: Ensemble) -> Array:
    """The transient has the one shape, in the plane of the first two modes, that ends at zero."""
    return _largest(ending_at_zero(ensemble.modes), ensemble)


def regression(ensemble: Ensemble) -> Array:
    """The transient has the shape by which a response differs when its fast phase went further.

    Unlike the second mode, that shape takes up little of the sustained component's variation.
    """
    speed = velocity(ensemble.mean, ensemble.rate_hz)
    peak = int(speed.argmax())
    end = peak + int(np.argmax(speed[peak:] < FAST_PHASE_ENDS * speed[peak]))
    reach = samples(SMOOTHING_S, ensemble.rate_hz)
    reached = ensemble.modes[:, max(0, end - reach) : end + reach + 1].mean(axis=1)
    # Only what the final value does not explain counts, so the shape ends at zero.
    finals = final_value(ensemble.modes)
    reached -= finals * np.linalg.lstsq(finals[:, None], reached)[0]
    return _largest(reached @ ensemble.modes, ensemble)


def ending_at_zero(modes: Array) -> Array:
    """The mixture of the first two modes whose final value is zero, with its peak upward."""
    first, second = final_value(modes[:2])
    shape = second * modes[0] - first * modes[1]
    return np.asarray(shape * np.sign(shape[np.abs(shape).argmax()]))


def _largest(shape: Array, ensemble: Ensemble) -> Array:
    """Scales the transient to the largest that leaves the sustained component non-negative."""
    shape = smooth(shape, samples(SMOOTHING_S / 2, ensemble.rate_hz))
    mean, peak = ensemble.mean, int(shape.argmax())
    # Differences in latency inflate the rising edge, so it is cut to the mean and sets no limit.
    # Nor does the tail, where the ratio would be one of two noises.
    limiting = peak + np.flatnonzero(shape[peak:] > 0.25 * abs(shape[peak]))
    transient = shape * (max(0, (mean[limiting] / shape[limiting]).min()) if len(limiting) else 0)
    transient[:peak] = np.minimum(transient, mean)[:peak]
    return np.array([transient, mean - transient])


def independent(
    ensemble: Ensemble,
    method: Literal["fastica", "jade"],
    *,
    mirror: bool = True,
    fit_from_s: float = 0.0,
    early_rotation: bool = True,
) -> Array:
    """Semmlow and Yuan (2002): two independent components, scaled to add up to the mean.

    The unmixing is found from `fit_from_s` on, and applied to the whole response. `mirror` appends
    each response negated, which makes the data symmetric.
    """
    # Imported here because it brings in Numba, which the other estimators should not wait for.
    from benchside.processing.decomposition.ica import fastica, jade

    def fitted(rows: Array) -> Array:
        late = rows[:, round(fit_from_s * ensemble.rate_hz) :]
        return np.hstack([late, -late]) if mirror else late - late.mean(axis=1, keepdims=True)

    directions, spreads, _ = np.linalg.svd(fitted(ensemble.modes), full_matrices=False)
    if spreads[1] <= 1e-6 * spreads[0]:
        return np.array([np.zeros_like(ensemble.mean), ensemble.mean])
    white = directions[:, :2].T @ ensemble.modes
    white /= fitted(white).std(axis=1, keepdims=True)
    # There is often a second, senseless optimum, so the search starts with a source ending at 0.
    white = _rotation(-np.arctan2(*final_value(white)[::-1])) @ white
    unmixing = (jade if method == "jade" else fastica)(fitted(white).T)
    components = _as_components(unmixing @ white, ensemble.mean)
    if method == "jade" and not returns_to_zero(components[0], ensemble.mean):
        # JADE has no start to choose. What misleads it is that both components rest at first,
        # which makes them dependent, and the sum of its cumulant matrices is spared by that.
        components = _as_components(_fobi(fitted(white)) @ white, ensemble.mean)
    return _rotated_early(components, ensemble.mean) if early_rotation else components


def returns_to_zero(transient: Array, mean: Array) -> bool:
    return bool(abs(final_value(transient)) <= LARGEST_REMAINDER * final_value(mean))


def _fobi(white: Array) -> Array:
    """Fourth-order blind identification (Cardoso, 1989), for white channels in rows."""
    return np.asarray(np.linalg.eigh(white * (white**2).sum(axis=0) @ white.T).eigenvectors.T)


def _as_components(sources: Array, mean: Array) -> Array:
    """Scaled, with the one that ends nearer to zero first."""
    ends = np.abs(final_value(sources)) / np.abs(sources).max(axis=1)
    return _scaled_to(mean, sources[np.argsort(ends)])


def _rotated_early(components: Array, mean: Array) -> Array:
    """The paper's correction for components that start together, which lets one dip below zero.

    The start is rotated until the sustained component is non-negative, and scaled again. From the
    dip to the end of the transient, it fades into the later part, which stays as it is.
    """
    transient = components[0]
    peak = int(transient.argmax())
    end = peak + int(np.argmax(transient[peak:] <= transient[peak:].min().clip(0)))
    sources = components / np.linalg.norm(components, axis=1, keepdims=True)
    angles = np.where(transient > 0.25 * transient[peak], np.arctan2(sources[1], sources[0]), 0)
    dip = int(angles.argmin())
    if angles[dip] >= 0 or dip >= end:
        return components
    rotated = _scaled_to(mean, _rotation(-angles[dip]) @ sources)
    share = np.interp(np.arange(len(mean)), [dip, end], [1, 0])
    return np.asarray(share * rotated + (1 - share) * components)


def _scaled_to(mean: Array, sources: Array) -> Array:
    return np.asarray(sources * np.linalg.lstsq(sources.T, mean)[0][:, None])


def _rotation(angle: float) -> Array:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
