"""A baseline that follows fluorescence, yet passes under bands as broad as those of carbon.

A Whittaker smoother cannot do both: it runs straight at the ends of the axis, so it must be supple
to follow a hump, and then it climbs into broad bands. Here the baseline is a straight line plus a
Gaussian process, which bends anywhere but never quickly. Bands are weighted out as in arPLS.
"""

import numpy as np

from benchside.processing.compiled import compiled
from benchside.processing.spectra.axis import mean_step
from benchside.processing.spectra.baseline import logistic_fall
from benchside.streams import Array

# The penalty on bending, where the bands are as large as the bend. It falls to the second value as
# the bend outgrows them, since what is left of it must stay small beside the bands.
STIFFEST, SUPPLEST = 1e-3, 2e-5
# For each round, a factor on that penalty, and the deviations above the noise at which the next
# round's weights halve. The first are stiff, or they would settle on top of a broad band. The last
# are strict, to shed the tails of bands; strict throughout, they would sink under the noise.
ROUNDS = ((30, 2), (10, 2), (3, 2), *[(1, 2)] * 8, *[(1, 1)] * 3)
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
        self.off_line = self.basis - (line @ np.linalg.lstsq(line, self.basis.T)[0]).T
        self.penalty = np.array([1e-6, 1e-6, *[bins_per_length] * len(bends)])

    def baselines(self, spectra: Array) -> Array:
        binned = self._binned(spectra)
        floor = binned.min(axis=1, keepdims=True)
        amounts = np.empty((len(spectra), len(self.basis)))
        system = np.empty((len(self.basis), len(self.basis) + 1))
        work = np.empty((4, len(self.starts)))
        _fit(binned - floor, self.basis, self.off_line, self.penalty, system, work, amounts)
        # One product for all spectra would round each differently, by the number of rows.
        return np.asarray((amounts[:, None] @ self.curves)[:, 0] + floor)

    def _binned(self, rows: Array) -> Array:
        sums = np.add.reduceat(rows.take(self.order, axis=1), self.starts, axis=1, dtype=float)
        return np.asarray(sums / self.sizes)


@compiled
def _fit(
    spectra: Array,
    basis: Array,
    off_line: Array,
    penalty: Array,
    system: Array,
    work: Array,
    amounts: Array,
) -> None:
    """Finds the `amounts` of each curve of `basis` in each spectrum's baseline."""
    curves, bins = basis.shape
    weights, weighted, residual, bend = work[0], work[1], work[2], work[3]
    for row in range(len(spectra)):
        stiffness = STIFFEST
        for b in range(bins):
            weights[b] = 1
        for extra, limit in ROUNDS:
            # The upper half of the normal equations, with their right side as the last column.
            for i in range(curves):
                total = 0.0
                for b in range(bins):
                    weighted[b] = weights[b] * basis[i, b]
                    total += weighted[b] * spectra[row, b]
                system[i, curves] = total
                for j in range(i, curves):
                    total = 0.0
                    for b in range(bins):
                        total += weighted[b] * basis[j, b]
                    system[i, j] = total
                system[i, i] += extra * stiffness * penalty[i]
            _solve(system, amounts[row])
            for b in range(bins):
                residual[b], bend[b] = spectra[row, b], 0
            for i in range(curves):
                amount = amounts[row, i]
                for b in range(bins):
                    residual[b] -= amount * basis[i, b]
                    bend[b] += amount * off_line[i, b]
            bands, low, high = 0.0, bend[0], bend[0]
            for b in range(bins):
                bands += 3 * residual[b] ** 2 / bins
                low, high = min(low, bend[b]), max(high, bend[b])
            stiffness = max(STIFFEST * bands / max((high - low) ** 2 + 1e-300, bands), SUPPLEST)
            _reweigh(residual, limit, weights)


@compiled
def _solve(system: Array, solution: Array) -> None:
    """Gaussian elimination. The system is symmetric and positive, so it needs no pivoting."""
    size = len(system)
    for i in range(size):
        for j in range(i + 1, size):
            factor = system[i, j] / system[i, i]
            for k in range(j, size + 1):
                system[j, k] -= factor * system[i, k]
    for i in range(size - 1, -1, -1):
        rest = system[i, size]
        for j in range(i + 1, size):
            rest -= system[i, j] * solution[j]
        solution[i] = rest / system[i, i]


@compiled
def _reweigh(residual: Array, limit: int, weights: Array) -> None:
    """Near 1 within the noise, which the residuals below zero show, and near 0 above it."""
    count = total = squares = 0.0
    for b in range(len(residual)):
        below = min(residual[b], 0.0)
        count += below < 0
        total += below
        squares += below * below
    mean = total / max(count, 1.0)
    deviation = max(squares / max(count, 1.0) - mean**2, 0.01 * mean**2) ** 0.5 + 1e-100
    for b in range(len(residual)):
        weights[b] = logistic_fall(2 * min((residual[b] + mean) / deviation - limit, 10.0))
    # Nothing beyond an end can win it back once it is weighted out, so it keeps a bounded pull.
    for b in 0, len(residual) - 1:
        weights[b] = 1 / max((residual[b] + mean) / deviation - limit, 1.0)
