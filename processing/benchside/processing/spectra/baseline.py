"""Baselines by reweighted Whittaker smoothing: asLS (Eilers and Boelens) and arPLS (Baek et al.).

Each round solves (W + lam D'D) z = W y, where D takes second differences, and then lowers the
weights W of the channels that stand above z. Parameters are named and act as in pybaselines.
"""

import numpy as np

from benchside.processing.compiled import compiled
from benchside.streams import Array

# The banded solve is a chain of dependent steps, so only spectra side by side can fill SIMD lanes.
LANES = 16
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
    penalty = lam * np.array([np.convolve(np.ones(channels - 2), s) for s in stencils])
    baselines = np.empty(spectra.shape)
    y, weights, z, first, second = (np.zeros((channels + 4, LANES)) for _ in range(5))
    change = np.empty(LANES)
    # A lane takes the next spectrum as soon as its own is done, so none waits for the slowest.
    rows, rounds, taken = np.full(LANES, -1), np.zeros(LANES, int), 0
    weights[2:-2] = 1
    while True:
        for lane in np.flatnonzero(rows < 0)[: len(spectra) - taken]:
            y[2:-2, lane], weights[2:-2, lane] = spectra[taken], 1
            rows[lane], rounds[lane] = taken, 0
            taken += 1
        if (rows < 0).all():
            return baselines
        done = np.zeros(LANES, bool)
        while not done.any():
            _smooth(y, weights, penalty, z, first, second)
            _reweigh(y, z, p, weights, change)
            rounds += 1
            done = (rows >= 0) & (~(change >= TOLERANCE) | (rounds > max_iter))
        baselines[rows[done]] = z[2:-2, done].T
        rows[done] = -1


@compiled
def _smooth(
    y: Array, weights: Array, penalty: Array, z: Array, first: Array, second: Array
) -> None:
    """Solves for `z` by Gaussian elimination. Two rows of zeros at each end spare edge cases.

    `first` and `second` receive the upper diagonals, scaled so that the main one is 1.
    """
    rows, lanes = y.shape
    for i in range(2, rows - 2):
        main, right, far_right = penalty[0, i - 2], penalty[1, i - 2], penalty[2, i - 2]
        left = penalty[1, i - 3] if i > 2 else 0.0
        far_left = penalty[2, i - 4] if i > 3 else 0.0
        w, target, f0, s0, z0 = weights[i], y[i], first[i], second[i], z[i]
        f1, s1, z1 = first[i - 1], second[i - 1], z[i - 1]
        f2, s2, z2 = first[i - 2], second[i - 2], z[i - 2]
        for j in range(lanes):
            near = left - far_left * f2[j]
            inverse = 1 / (main + w[j] - far_left * s2[j] - near * f1[j])
            f0[j] = (right - near * s1[j]) * inverse
            s0[j] = far_right * inverse
            z0[j] = (w[j] * target[j] - far_left * z2[j] - near * z1[j]) * inverse
    for i in range(rows - 3, 1, -1):
        f0, s0, z0, z1, z2 = first[i], second[i], z[i], z[i + 1], z[i + 2]
        for j in range(lanes):
            z0[j] -= f0[j] * z1[j] + s0[j] * z2[j]


@compiled
def _reweigh(y: Array, z: Array, p: float, weights: Array, change: Array) -> None:
    """Updates the weights, by asLS or, if `p` is 0, by arPLS. `change` is relative, by lane."""
    rows, lanes = y.shape
    count, total, squares = np.zeros(lanes), np.zeros(lanes), np.zeros(lanes)
    for i in range(2, rows - 2):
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
    for i in range(2, rows - 2):
        for j in range(lanes):
            residual = y[i, j] - z[i, j]
            if p:
                weight = p if residual > 0 else 1 - p
            else:
                # exp(t) as a series for exp(t / 64), squared six times: a call would not vectorize.
                t = min(max(slope[j] * (residual - middle[j]), -40.0), 40.0) / 64
                e = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t / 120))))
                for _ in range(6):
                    e *= e
                weight = 1 / (1 + e)
            moved[j] += (weight - weights[i, j]) ** 2
            size[j] += weights[i, j] ** 2
            weights[i, j] = weight
    for j in range(lanes):
        change[j] = (moved[j] / size[j]) ** 0.5
