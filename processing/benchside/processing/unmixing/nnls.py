"""Non-negative least squares for many rows and a few unknowns, by Lawson and Hanson's method."""

import numpy as np

from benchside.streams import Array
from benchside.streams.compiled import compiled

# Of unit-length components. It keeps two equal ones from making the system singular.
RIDGE = 1e-12


def nnls(rows: Array, components: Array) -> Array:
    """For each row, the amounts of `components`, none below zero, whose sum is nearest to it."""
    lengths = np.linalg.norm(components, axis=1)
    lengths[lengths == 0] = 1
    units = components / lengths[:, None]
    amounts = np.zeros((len(rows), len(units)))
    _solve_rows(units @ units.T + RIDGE * np.eye(len(units)), rows @ units.T, amounts)
    return np.asarray(amounts / lengths)


@compiled
def _solve_rows(gram: Array, targets: Array, amounts: Array) -> None:
    count = len(gram)
    free, trial, work = np.zeros(count, np.int64), np.zeros(count), np.zeros((count, count))
    for row in range(len(targets)):
        target, x, size = targets[row], amounts[row], 0
        for _ in range(3 * count):
            # Free the unknown that lowers the error fastest.
            best, steepest = -1, 0.0
            for i in range(count):
                slope = target[i] - 1e-11 * abs(target[i])
                for j in range(size):
                    slope -= gram[i, free[j]] * x[free[j]]
                if x[i] == 0 and slope > steepest:
                    best, steepest = i, slope
            if best < 0:
                break
            free[size] = best
            size += 1
            # Go towards the best fit with the free ones. One that reaches zero is bound again.
            while size:
                _solve_free(gram, target, free, size, work, trial)
                step, blocking = 1.0, -1
                for j in range(size):
                    if trial[j] < 0 and x[free[j]] / (x[free[j]] - trial[j]) < step:
                        step, blocking = x[free[j]] / (x[free[j]] - trial[j]), j
                for j in range(size):
                    x[free[j]] = max(x[free[j]] + step * (trial[j] - x[free[j]]), 1e-300)
                if blocking < 0:
                    break
                x[free[blocking]] = 0.0
                size -= 1
                free[blocking] = free[size]


@compiled
def _solve_free(
    gram: Array, target: Array, free: Array, size: int, work: Array, solution: Array
) -> None:
    """Gaussian elimination among the first `size` of the unknowns `free`."""
    for i in range(size):
        solution[i] = target[free[i]]
        for j in range(size):
            work[i, j] = gram[free[i], free[j]]
        for k in range(i):
            factor = work[i, k] / work[k, k]
            solution[i] -= factor * solution[k]
            for j in range(k + 1, size):
                work[i, j] -= factor * work[k, j]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            solution[i] -= work[i, j] * solution[j]
        solution[i] /= work[i, i]
