"""The largest eigenvalues of a scatter matrix, falling, and their eigenvectors as rows.

SciPy has such solvers, but takes longer to import than a usual map takes to analyze.
"""

import numpy as np

from benchside.streams import Array

DENSE_SIZE = 100  # Above this, Lanczos finds a few eigenvectors much sooner than LAPACK.
TOLERANCE = 1e-11  # Of an eigenvector's residual, relative to its eigenvalue.
ROUNDING = 1e-15


def largest_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    if len(matrix) > DENSE_SIZE and count <= len(matrix) // 20:
        return _lanczos(matrix, count)
    return _dense(matrix, count)


def nipals(matrix: Array, count: int) -> tuple[Array, Array]:
    """NIPALS, whose two regressions in each round amount to one product with this matrix."""
    values, vectors = np.zeros(count), np.zeros((count, len(matrix)))
    rng = np.random.default_rng(0)
    for i in range(count):
        vector = rng.normal(size=len(matrix))
        for _ in range(2000):
            previous, vector = vector, _deflated(matrix @ vector, vectors)
            values[i] = np.linalg.norm(vector)
            vector /= values[i] or 1
            if np.linalg.norm(vector - previous) < 1e-10:
                break
        vectors[i] = vector
    return values, vectors


def _dense(lower: Array, count: int) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(lower)
    return values[::-1][:count], vectors.T[::-1][:count].copy()


def _lanczos(matrix: Array, count: int) -> tuple[Array, Array]:
    """Solves within a basis that grows by one product at a time, until that is as good as all."""
    rng, size = np.random.default_rng(0), len(matrix)
    basis, projected = np.zeros((2, size, size))
    vector, noise = np.zeros(size), ROUNDING * matrix.trace()
    check_at = min(2 * count + 30, size)
    for steps in range(1, size + 1):
        if np.linalg.norm(vector) <= noise:  # The matrix leads nowhere new from this basis.
            vector = _deflated(rng.normal(size=size), basis[: steps - 1])
        basis[steps - 1] = vector / np.linalg.norm(vector)
        vector = matrix @ basis[steps - 1]
        projected[steps - 1, :steps] = basis[:steps] @ vector
        vector = _deflated(vector, basis[:steps])
        if steps == check_at:
            values, vectors = _dense(projected[:steps, :steps], count)
            residuals = np.linalg.norm(vector) * abs(vectors[:, -1])
            if (residuals <= TOLERANCE * values + noise).all():
                break
            check_at = min(steps + steps // 3, size)
    return values, vectors @ basis[:steps]


def _deflated(vector: Array, basis: Array) -> Array:
    """Twice, since of a vector that lies nearly within the basis, once leaves only rounding."""
    for _ in range(2):
        vector -= basis @ vector @ basis
    return vector
