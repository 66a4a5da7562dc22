"""A baseline that follows fluorescence, yet passes under bands as broad as those of carbon.

A Whittaker smoother cannot do both: it runs straight at the ends of the axis, so it must be supple
to follow a hump, and then it climbs into broad bands. Here the baseline is a straight line plus a
Gaussian process, which bends anywhere but never quickly. Bands are weighted out as in arPLS.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from benchside.processing.spectra.axis import mean_step
from benchside.processing.spectra.baseline import logistic_fall
from benchside.streams import Array
from benchside.streams.compiled import compiled

# The penalty on bending, where the bands are as large as the bend. It falls to the second value as
# the bend outgrows them, since what is left of it must stay small beside the bands.
STIFFEST, SUPPLEST = 1e-3, 2e-5
# For each round, a factor on that penalty, and the deviations above the noise at which the next
# round's weights halve. The first are stiff, or they would settle on top of a broad band. The last
# are strict, to shed the tails of bands; strict throughout, they would sink under the noise.
ROUNDS = ((30, 2), (10, 2), (3, 2), *[(1, 2)] * 8, *[(1, 1)] * 3)
BINS_PER_LENGTH, MIN_BINS = 35, 40
LANES = 288  # Spectra that are fitted side by side.
GROUP = 32  # Always as many in one product, or it would round differently by the number of rows.
MAX_LENGTHS = 25  # Along the axis. It bounds the size of the system to solve.


class Fluorescence:
    """`width` is about that of the narrowest hump that counts as background, at half height."""

    def __init__(self, axis: Array, width: float = 1000) -> None:
        length = max(0.7 * width, np.ptp(axis) / MAX_LENGTHS)
        # Binning saves time, and lifts weak broad bands out of the noise.
        size = min(int(length / BINS_PER_LENGTH / mean_step(axis)), len(axis) // MIN_BINS) or 1
        self.order, self.size = np.argsort(axis, kind="stable").astype(np.uint32), size
        self.bins = -(-len(axis) // size)
        bins_per_length = length / (size * mean_step(axis))

        place = (axis - axis.mean()) / length
        bumps = np.exp(
            -((place - np.arange(place.min() - 2, place.max() + 2, 1 / 3)[:, None]) ** 2)
        )
        bumps /= np.sqrt(3 * np.sqrt(np.pi / 2))  # Their random sum then has a variance of 1.
        mixes, strengths, _ = np.linalg.svd(self._binned(bumps), full_matrices=False)
        bends = mixes.T[strengths**2 > 0.01 * SUPPLEST * bins_per_length] @ bumps
        self.curves = np.vstack([np.ones(len(axis)), place, bends], dtype=np.float32)
        self.basis = self._binned(self.curves)
        line = self.basis[:2].T
        off_line = self.basis.T - line @ np.linalg.lstsq(line, self.basis.T)[0]
        self.shapes = np.ascontiguousarray(np.vstack([self.basis.T, off_line]))
        first, second = np.triu_indices(len(self.basis))
        self.products = self.basis[first] * self.basis[second]
        self.penalty = np.array([1e-6, 1e-6, *[bins_per_length] * len(bends)])

    def baselines(self, spectra: Array) -> Array:
        """One for each row, in float32."""
        if spectra.shape[1:] != self.order.shape:
            raise ValueError(f"Each spectrum must have the {len(self.order)} channels of the axis.")
        baselines = np.empty(spectra.shape, np.float32)
        for start in range(0, len(spectra), LANES):
            rows = np.ascontiguousarray(spectra[start : start + LANES], np.float32)
            binned = np.zeros((self.bins, math.ceil(len(rows) / GROUP) * GROUP))
            _bin(rows, self.order, self.size, binned)
            floor = binned.min(axis=0)
            amounts = self._fit(binned - floor)
            amounts[0] += floor
            _mix(amounts, self.curves, baselines[start : start + LANES])
        return baselines

    def _fit(self, binned: Array) -> Array:
        """The amount of each curve in each baseline. The last axis is that of the spectra."""
        weights, weighted = np.ones_like(binned), binned.copy()
        stiffness = np.full(binned.shape[1], STIFFEST)
        amounts, find_sides = _product(self.basis, weighted)
        systems, find_systems = _product(self.products, weights)
        fitted, find_fitted = _product(self.shapes, amounts)
        for extra, limit in ROUNDS:
            find_sides()
            find_systems()
            _solve(systems, self.penalty, stiffness, extra, amounts)
            find_fitted()
            _reweigh(binned, fitted, limit, weights, weighted, stiffness)
        return amounts

    def _binned(self, rows: Array) -> Array:
        binned = np.zeros((self.bins, len(rows)))
        _bin(rows.astype(np.float32), self.order, self.size, binned)
        return np.ascontiguousarray(binned.T)


def _product(matrix: Array, columns: Array) -> tuple[Array, Callable[[], object]]:
    """An array for `matrix @ columns`, and a call that fills it with next to no time in Python."""
    product = np.empty((len(matrix), columns.shape[1]))
    return product, partial(np.matmul, matrix, _groups(columns), _groups(product))


def _groups(columns: Array) -> Array:
    return columns.reshape(len(columns), -1, GROUP).swapaxes(0, 1)


@compiled
def _bin(rows: Array, order: Array, size: int, binned: Array) -> None:
    """Means of `size` channels at a time, taken in `order`: bins by rows."""
    for row in range(len(rows)):
        for b in range(len(binned)):
            channels, total = order[b * size : (b + 1) * size], 0.0
            for channel in channels:
                total += rows[row, channel]
            binned[b, row] = total / len(channels)


@compiled
def _mix(amounts: Array, curves: Array, baselines: Array) -> None:
    for row, baseline in enumerate(baselines):
        for c in range(len(baseline)):
            baseline[c] = 0
        for k in range(len(curves) - 1, -1, -1):  # The level last, as it may dwarf the rest.
            amount = np.float32(amounts[k, row])
            for c in range(len(baseline)):
                baseline[c] += amount * curves[k, c]


@compiled
def _solve(upper: Array, penalty: Array, stiffness: Array, extra: int, sides: Array) -> None:
    """Turns `sides` into the solutions, given each system's `upper` triangle row by row.

    The systems are symmetric and positive, so Gaussian elimination needs no pivoting.
    """
    size, lanes = sides.shape
    factor, at = np.empty(lanes), 0
    for i in range(size):
        for lane in range(lanes):
            upper[at, lane] += penalty[i] * extra * stiffness[lane]
        below = at + size - i
        for j in range(1, size - i):
            for lane in range(lanes):
                factor[lane] = upper[at + j, lane] / upper[at, lane]
            for k in range(size - i - j):
                target, pivot = upper[below + k], upper[at + j + k]
                for lane in range(lanes):
                    target[lane] -= factor[lane] * pivot[lane]
            for lane in range(lanes):
                sides[i + j, lane] -= factor[lane] * sides[i, lane]
            below += size - i - j
        at += size - i
    for i in range(size - 1, -1, -1):
        at -= size - i
        for j in range(1, size - i):
            for lane in range(lanes):
                sides[i, lane] -= upper[at + j, lane] * sides[i + j, lane]
        for lane in range(lanes):
            sides[i, lane] /= upper[at, lane]


@compiled
def _reweigh(
    spectra: Array, fitted: Array, limit: int, weights: Array, weighted: Array, stiffness: Array
) -> None:
    """Weights near 1 within the noise, which the residuals below zero show, and near 0 above it.

    `fitted` holds the baselines, and below them their bends away from a straight line.
    """
    bins, lanes = spectra.shape
    count, total, squares, bands = (
        np.zeros(lanes),
        np.zeros(lanes),
        np.zeros(lanes),
        np.zeros(lanes),
    )
    low, high = fitted[bins].copy(), fitted[bins].copy()
    for b in range(bins):
        for lane in range(lanes):
            residual = spectra[b, lane] - fitted[b, lane]
            below = min(residual, 0.0)
            count[lane] += below < 0
            total[lane] += below
            squares[lane] += below * below
            bands[lane] += 3 / bins * residual * residual
        for lane in range(lanes):
            bend = fitted[bins + b, lane]
            low[lane], high[lane] = min(low[lane], bend), max(high[lane], bend)
    mean, gain = np.empty(lanes), np.empty(lanes)
    for lane in range(lanes):
        largest = max((high[lane] - low[lane]) ** 2 + 1e-300, bands[lane])
        stiffness[lane] = max(STIFFEST * bands[lane] / largest, SUPPLEST)
        mean[lane] = total[lane] / max(count[lane], 1.0)
        variance = squares[lane] / max(count[lane], 1.0) - mean[lane] ** 2
        gain[lane] = 1 / (max(variance, 0.01 * mean[lane] ** 2) ** 0.5 + 1e-100)
    for b in range(bins):
        for lane in range(lanes):
            excess = (spectra[b, lane] - fitted[b, lane] + mean[lane]) * gain[lane] - limit
            # Nothing beyond an end can win it back once it is weighted out, so its pull is bounded.
            at_end = b == 0 or b == bins - 1
            weight = 1 / max(excess, 1.0) if at_end else logistic_fall(2 * min(excess, 10.0))
            weights[b, lane], weighted[b, lane] = weight, weight * spectra[b, lane]
