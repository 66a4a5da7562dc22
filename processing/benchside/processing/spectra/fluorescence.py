"""A baseline that follows fluorescence, yet passes under bands as broad as those of carbon.

A Whittaker smoother cannot do both: it runs straight at the ends of the axis, so it must be supple
to follow a hump, and then it climbs into broad bands. Here the baseline is a straight line plus a
Gaussian process, which bends anywhere but never quickly. Bands are weighted out as in arPLS.
"""

import numpy as np

from benchside.processing.spectra.axis import mean_step
from benchside.streams import Array

# The penalty on bending, where the bands are as large as the bend. It falls to the second value as
# the bend outgrows them, since what is left of it must stay small beside the bands.
STIFFEST, SUPPLEST = 1e-3, 2e-5
# For each round, a factor on that penalty, and the deviations above the noise at which the next
# round's weights halve. The first are stiff, or they would settle on top of a broad band. The last
# are strict, to shed the tails of bands; strict throughout, they would sink under the noise.
ROUNDS = [(30, 2), (10, 2), (3, 2), *[(1, 2)] * 8, *[(1, 1)] * 3]
BINS_PER_LENGTH, MIN_BINS = 35, 40
MAX_LENGTHS = 25  # Along the axis. It bounds the size of the system to solve.


class Fluorescence:
    """`width` is about that of the narrowest hump that counts as background, at half height."""

    def __init__(self, axis: Array, width: float = 1000) -> None:
        length = max(0.7 * width, np.ptp(axis) / MAX_LENGTHS)
        # Binning saves time, and lifts weak broad bands out of the noise.
        size = min(int(length / BINS_PER_LENGTH / mean_step(axis)), len(axis) // MIN_BINS) or 1
        self.order = np.argsort(axis, kind="stable")
        self.starts = np.arange(0, len(axis), size)
        self.sizes = np.diff(self.starts, append=len(axis))
        bins_per_length = length / (size * mean_step(axis))

        place = (axis - axis.mean()) / length
        bumps = np.exp(
            -((place - np.arange(place.min() - 2, place.max() + 2, 1 / 3)[:, None]) ** 2)
        )
        bumps /= np.sqrt(3 * np.sqrt(np.pi / 2))  # Their random sum then has a variance of 1.
        mixes, strengths, _ = np.linalg.svd(self._binned(bumps), full_matrices=False)
        bends = mixes.T[strengths**2 > 0.01 * SUPPLEST * bins_per_length] @ bumps
        self.curves = np.vstack([np.ones(len(axis)), place, bends])
        self.basis = self._binned(self.curves)
        line = self.basis[:2].T
        self.off_line = self.basis.T - line @ np.linalg.lstsq(line, self.basis.T)[0]
        self.products = (self.basis[:, None] * self.basis).reshape(-1, len(self.starts))
        self.penalty = np.diag([1e-6, 1e-6, *[bins_per_length] * len(bends)])

    def baselines(self, spectra: Array) -> Array:
        # Each spectrum is a matrix of one column. One product for all would round each differently,
        # by the number of rows.
        binned = self._binned(spectra)[..., None]
        floor = binned.min(axis=1, keepdims=True)
        binned -= floor
        weights, stiffness = np.ones_like(binned), np.full_like(floor, STIFFEST)
        for extra, limit in ROUNDS:
            system = (self.products @ weights).reshape(-1, *self.penalty.shape)
            system += extra * stiffness * self.penalty
            amounts = np.linalg.solve(system, self.basis @ (weights * binned))
            residual = binned - self.basis.T @ amounts
            weights = _weights(residual, limit)
            bands = 3 * (residual**2).mean(axis=1, keepdims=True)
            bend = np.ptp(self.off_line @ amounts, axis=1, keepdims=True) ** 2 + 1e-300
            stiffness = np.maximum(STIFFEST * bands / np.maximum(bend, bands), SUPPLEST)
        return np.asarray(self.curves.T @ amounts + floor)[..., 0]

    def _binned(self, rows: Array) -> Array:
        sums = np.add.reduceat(rows.take(self.order, axis=1), self.starts, axis=1, dtype=float)
        return np.asarray(sums / self.sizes)


def _weights(residual: Array, limit: float) -> Array:
    """Near 1 within the noise, which the residuals below zero show, and near 0 above it."""
    below = np.minimum(residual, 0)
    count = np.maximum(np.count_nonzero(below, axis=1, keepdims=True), 1)
    mean = below.sum(axis=1, keepdims=True) / count
    variance = (below**2).sum(axis=1, keepdims=True) / count - mean**2
    deviation = np.sqrt(np.maximum(variance, 0.01 * mean**2)) + 1e-100
    excess = (residual + mean) / deviation - limit
    weights = 1 / (1 + np.exp(2 * np.minimum(excess, 10)))
    # Nothing beyond an end can win it back once it is weighted out, so it keeps a bounded pull.
    weights[:, [0, -1]] = 1 / np.maximum(excess[:, [0, -1]], 1)
    return np.asarray(weights)
