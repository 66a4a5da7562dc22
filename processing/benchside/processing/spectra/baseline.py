"""Baselines by reweighted Whittaker smoothing: asLS (Eilers and Boelens) and arPLS (Baek et al.).

Each round solves (W + lam D'D) z = W y, where D takes second differences, and then lowers the
weights W of the channels that stand above z. Parameters are named and act as in pybaselines.
"""

import numpy as np

from benchside.streams import Array
from benchside.streams.compiled import compiled

# The banded solve is a chain of dependent steps, so only spectra side by side can fill SIMD lanes.
LANES = 32
TOLERANCE = 1e-3


def asls(spectra: Array, lam: float = 1e6, p: float = 0.01, max_iter: int = 50) -> Array:
    """The baseline of each row. Channels above it weigh `p`, and those below it `1 - p`."""
    return _baselines(spectra, lam, p, max_iter)


def arpls(spectra: Array, lam: float = 1e5, max_iter: int = 50) -> Array:
    """The baseline of each row. It runs through the middle of the noise, where asLS runs below."""
    return _baselines(spectra, lam, 0.0, max_iter)


def lam_for(period_channels: float) -> float:
    """The `lam` at which the smoother halves a wave of this period, and ignores shorter ones."""
    return (period_channels / (2 * np.pi)) ** 4


def _baselines(spectra: Array, lam: float, p: float, max_iter: int) -> Array:
    channels = spectra.shape[1]
    # Row i of D'D, from the diagonal rightwards.
    stencils = [[1, 4, 1], [-2, -2, 0], [1, 0, 0]]
    diagonals = [np.convolve(np.ones(channels - 2), stencil) for stencil in stencils]
    # Two channels of zeros at each end spare edge cases.
    penalty = np.pad(diagonals, ((0, 0), (2, 2))).astype(np.int8).repeat(LANES, axis=1)
    work, baselines = np.zeros((5, channels + 4, LANES)), np.empty(spectra.shape)
    work[1] = 1
    spectra = np.ascontiguousarray(spectra, float)
    _iterate(spectra, float(lam), penalty, float(p), max_iter, work, baselines)
    return baselines


@compiled
def _iterate(
    spectra: Array,
    lam: float,
    penalty: Array,
    p: float,
    max_iter: int,
    work: Array,
    baselines: Array,
) -> None:
    """A lane takes the next spectrum as soon as its own is done, so none waits for the slowest."""
    y, weights, z = work[0, 2:-2], work[1, 2:-2], work[2, 2:-2]
    flat = work.reshape(5, -1)
    rows, rounds, taken, given = [-1] * LANES, [0] * LANES, 0, 0
    while given < len(spectra):
        for lane in range(LANES):
            if rows[lane] < 0 and taken < len(spectra):
                for i in range(len(y)):
                    y[i, lane], weights[i, lane] = spectra[taken, i], 1
                rows[lane], rounds[lane] = taken, 0
                taken += 1
        _smooth(flat[0], flat[1], flat[2], flat[3], flat[4], lam, penalty)
        change = _reweigh(y, z, p, weights)
        for lane in range(LANES):
            rounds[lane] += 1
            if rows[lane] >= 0 and (not change[lane] >= TOLERANCE or rounds[lane] > max_iter):
                for i in range(len(y)):
                    baselines[rows[lane], i] = z[i, lane]
                rows[lane] = -1
                given += 1


@compiled
def _smooth(
    y: Array, weights: Array, z: Array, first: Array, second: Array, lam: float, penalty: Array
) -> None:
    """Solves for `z` by Gaussian elimination, in one long loop over channels and their lanes.

    `first` and `second` receive the upper diagonals, scaled so that the main one is 1.
    """
    main, right, far = penalty[0], penalty[1], penalty[2]
    count = len(y) - 4 * LANES
    for k2 in range(count):
        k1, k = k2 + LANES, k2 + 2 * LANES
        far_left = lam * far[k2]
        near = lam * right[k1] - far_left * first[k2]
        inverse = 1 / (lam * main[k] + weights[k] - far_left * second[k2] - near * first[k1])
        first[k] = (lam * right[k] - near * second[k1]) * inverse
        second[k] = lam * far[k] * inverse
        z[k] = (weights[k] * y[k] - far_left * z[k2] - near * z[k1]) * inverse
    for done in range(count):
        # Unsigned, so that no check for a negative index keeps the loop from vectorizing.
        i, lanes = np.uint64(count + 2 * LANES - 1 - done), np.uint64(LANES)
        z[i] -= first[i] * z[i + lanes] + second[i] * z[i + lanes + lanes]


@compiled
def _reweigh(y: Array, z: Array, p: float, weights: Array) -> Array:
    """Updates the weights, by asLS or, if `p` is 0, by arPLS. Gives their relative change."""
    rows, lanes = y.shape
    count, total, squares = np.zeros(lanes), np.zeros(lanes), np.zeros(lanes)
    for i in range(0 if p else rows):
        for j in range(lanes):
            below = min(y[i, j] - z[i, j], 0.0)
            count[j] += below < 0
            total[j] += below
            squares[j] += below * below
    slope, middle, moved, size = np.zeros(lanes), np.zeros(lanes), np.zeros(lanes), np.zeros(lanes)
    for j in range(lanes):
        mean = total[j] / count[j]
        deviation = ((squares[j] - total[j] * mean) / (count[j] - 1)) ** 0.5
        slope[j], middle[j] = 2 / deviation, 2 * deviation - mean
    for i in range(rows):
        for j in range(lanes):
            residual = y[i, j] - z[i, j]
            if p:
                weight = p if residual > 0 else 1 - p
            else:
                weight = logistic_fall(slope[j] * (residual - middle[j]))
            moved[j] += (weight - weights[i, j]) ** 2
            size[j] += weights[i, j] ** 2
            weights[i, j] = weight
    for j in range(lanes):
        moved[j] = (moved[j] / size[j]) ** 0.5
    return moved


@compiled
def logistic_fall(x: float) -> float:
    """1 / (1 + exp(x)), in a form that vectorizes: a series for exp(x / 64), squared six times."""
    t = min(max(x, -40.0), 40.0) / 64
    e = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120)))))
    for _ in range(6):
        e *= e
    return 1 / (1 + e)
