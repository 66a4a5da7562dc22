"""The largest eigenvalues of a scatter matrix, falling, and their eigenvectors as rows.

SciPy has such solvers, but takes longer to import than a usual map takes to analyze.
"""

import numpy as np

from benchside.streams import Array
from benchside.streams.compiled import compiled

DENSE_SIZE = 100  # Above this, Lanczos finds a few eigenvectors much sooner than LAPACK.
TOLERANCE = 1e-11  # Of an eigenvector's residual, relative to its eigenvalue.
ROUNDING = 1e-15


def largest_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    if not np.isfinite(matrix.trace()):
        raise ValueError("The rows hold NaN or infinity, or numbers too large to square.")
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
            previous, vector = vector, matrix @ vector
            _deflate(vector, vectors)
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
    """Solves within a basis that grows until it is as good as the whole space."""
    space = _Krylov(matrix)
    space.grow(2 * count + 30)
    while True:
        values, vectors = _dense(space.projected[: space.size, : space.size], count)
        residuals = np.linalg.norm(space.lead) * abs(vectors[:, -1])
        if (residuals <= TOLERANCE * values + ROUNDING).all() or space.size == len(matrix):
            break
        space.grow(space.size // 4)
    # One start leads to only one eigenvector of a repeated value. A second would find another.
    found, space.lead = space.size, np.zeros(len(matrix))
    space.grow(found // 3)
    others = np.linalg.eigvalsh(space.projected[found : space.size, found : space.size])
    if (others > values[-1] + ROUNDING).any():
        return _dense(matrix, count)
    return values * space.scale, vectors @ space.basis[:found]


class _Krylov:
    """An orthonormal `basis`, and the lower triangle of the matrix in it, in units of `scale`."""

    def __init__(self, matrix: Array) -> None:
        self._matrix, self._rng = matrix, np.random.default_rng(0)
        self.scale = matrix.trace() or 1.0
        self.basis, self.projected = np.zeros((2, *matrix.shape))
        self.size = 0
        self.lead: Array = np.zeros(len(matrix))  # Where the last product points out of the basis.

    def grow(self, steps: int) -> None:
        for step in range(self.size, min(self.size + steps, len(self._matrix))):
            if np.linalg.norm(self.lead) <= ROUNDING:
                self.lead = self._rng.normal(size=len(self.lead))
                _deflate(self.lead, self.basis[:step])
            self.basis[step], self.size = self.lead / np.linalg.norm(self.lead), step + 1
            self.lead = self._matrix @ self.basis[step] / self.scale
            self.projected[step, : self.size] = _deflate(self.lead, self.basis[: self.size])


@compiled
def _deflate(vector: Array, basis: Array) -> Array:
    """Takes from `vector` its part along each row of `basis`, and returns how large they were."""
    parts = np.zeros(len(basis))
    for _ in range(2):  # Of a vector that lies nearly within the basis, once leaves only rounding.
        for row in range(len(basis)):
            part = 0.0
            for c in range(len(vector)):
                part += basis[row, c] * vector[c]
            for c in range(len(vector)):
                vector[c] -= part * basis[row, c]
            parts[row] += part
    return parts
