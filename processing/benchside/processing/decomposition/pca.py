"""Principal components that are exact however the rows arrive."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import dsymv, dsyrk
from scipy.sparse.linalg import LinearOperator, eigsh

from benchside.streams import Array, BenchsideError

BATCH_ROWS = 1024
MAX_WIDTH = 8192  # A scatter matrix this wide takes 512 MB.
MAX_WIDE_VALUES = 2**25  # Wider rows are kept instead, up to this many numbers.
DENSE_SIZE = 300  # Above this, Lanczos finds a few eigenvectors much sooner than LAPACK.


class PCA:
    """Keeps the mean and the scatter matrix in float64, and solves when asked.

    While there are fewer rows than channels it keeps the rows, whose Gram matrix is the smaller.
    Each component's largest loading is positive. Components beyond the data's rank are zero.
    """

    _pending: list[Array]  # Rows that are not yet in the scatter matrix.

    def __init__(self, n_components: int = 5, method: Literal["exact", "nipals"] = "exact") -> None:
        self.n_components = n_components
        self.method = method
        self._reset()

    def fit(self, rows: Array) -> Self:
        self._reset()
        return self.partial_fit(rows)

    def partial_fit(self, rows: Array) -> Self:
        width = rows.shape[1]
        if width > MAX_WIDTH and (self.n_samples_seen_ + len(rows)) * width > MAX_WIDE_VALUES:
            raise BenchsideError(
                f"Rows of {width:,} values are too wide for components of more than "
                f"{MAX_WIDE_VALUES // width:,} rows. Crop or bin them to {MAX_WIDTH:,} values."
            )
        self.__dict__.pop("_solution", None)
        self._pending.append(np.array(rows))
        self.n_samples_seen_ += len(rows)
        # Merging in fixed batches makes the rounding, too, independent of how rows arrive.
        while width <= MAX_WIDTH:
            size = BATCH_ROWS if self._merged else max(BATCH_ROWS, width)
            if self.n_samples_seen_ - self._merged < size:
                break
            pending = np.concatenate(self._pending) if len(self._pending) > 1 else self._pending[0]
            self._mean, self._scatter = self._merge(pending[:size], in_place=True)
            self._pending = [pending[size:]]
            self._merged += size
        return self

    def transform(self, rows: Array) -> Array:
        return np.asarray((rows - self.mean_) @ self.components_.T)

    @property
    def mean_(self) -> Array:
        return self._solution[0]

    @property
    def var_(self) -> Array:
        """The variance of each channel."""
        return self._solution[1]

    @property
    def explained_variance_(self) -> Array:
        return self._solution[2]

    @property
    def explained_variance_ratio_(self) -> Array:
        return np.asarray(self.explained_variance_ / self.var_.sum())

    @property
    def components_(self) -> Array:
        return self._solution[3]

    def _reset(self) -> None:
        self.n_samples_seen_ = self._merged = 0
        self._pending = []
        self._mean = self._scatter = np.zeros(0)

    def _merge(self, rows: Array, *, in_place: bool) -> tuple[Array, Array]:
        """The mean and the scatter's lower triangle with `rows` added, by Chan's update."""
        mean = rows.mean(axis=0, dtype=float)
        if not self._merged:
            return mean, dsyrk(1.0, (rows - mean).T, lower=True)
        share = len(rows) / (self._merged + len(rows))
        shift = mean - self._mean
        terms = np.empty((len(rows) + 1, len(mean)))
        terms[:-1] = rows
        terms[:-1] -= mean
        terms[-1] = np.sqrt(self._merged * share) * shift
        scatter = dsyrk(1.0, terms.T, 1.0, self._scatter, lower=True, overwrite_c=in_place)
        return self._mean + share * shift, scatter

    @cached_property
    def _solution(self) -> tuple[Array, Array, Array, Array]:
        rows = np.concatenate(self._pending)
        solve = _nipals if self.method == "nipals" else _largest_eigenpairs
        count = min(self.n_components, self.n_samples_seen_, rows.shape[1])
        if self._merged or len(rows) >= rows.shape[1]:
            mean, scatter = self._mean, self._scatter
            if len(rows):
                mean, scatter = self._merge(rows, in_place=False)
            squares = scatter.diagonal()
            values, components = solve(scatter, count)
        else:
            mean = rows.mean(axis=0, dtype=float)
            centred = rows - mean
            squares = np.einsum("ij,ij->j", centred, centred)
            values, scores = solve(dsyrk(1.0, centred.T, trans=True, lower=True), count)
            components = scores @ centred
        # Below this is only the rounding of the mean, and of the solver.
        real = values > 1e-13 * values[0] + 1e-24 * self.n_samples_seen_ * (mean @ mean)
        components[~real] = 0
        components[real] /= np.linalg.norm(components[real], axis=1, keepdims=True)
        components *= leading_signs(components)[:, None]
        degrees = max(self.n_samples_seen_ - 1, 1)
        return mean, squares / degrees, values * real / degrees, components


def leading_signs(loadings: Array) -> Array:
    """The sign of each row's largest value. Of values that tie but for rounding, the first."""
    size = np.abs(loadings)
    largest = (size >= (1 - 1e-6) * size.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.where(loadings[np.arange(len(loadings)), largest] < 0, -1.0, 1.0)


def _largest_eigenpairs(lower: Array, count: int) -> tuple[Array, Array]:
    """Eigenvalues, falling, and eigenvectors as rows, of the matrix with this lower triangle."""
    size = len(lower)
    if size <= DENSE_SIZE or count > size // 20 or not lower.any():
        values, vectors = eigh(lower, subset_by_index=(size - count, size - 1), check_finite=False)
    else:
        matrix = LinearOperator(
            lower.shape, lambda v: dsymv(1.0, lower, v, lower=True), dtype=float
        )
        start = np.random.default_rng(0).normal(size=size)
        values, vectors = eigsh(matrix, count, v0=start, tol=1e-11)
    return values[::-1], vectors.T[::-1].copy()


def _nipals(lower: Array, count: int) -> tuple[Array, Array]:
    """NIPALS, whose two regressions in each round amount to one product with this matrix."""
    matrix = lower + np.tril(lower, -1).T
    values, vectors = np.zeros(count), np.zeros((count, len(matrix)))
    rng = np.random.default_rng(0)
    for i in range(count):
        vector = rng.normal(size=len(matrix))
        for _ in range(2000):
            previous, vector = vector, matrix @ vector
            # Deflated twice, since beyond the rank the first leaves nothing but its own rounding.
            for _ in range(2):
                vector -= vectors.T @ (vectors @ vector)
            values[i] = np.linalg.norm(vector)
            vector /= values[i] or 1
            if np.linalg.norm(vector - previous) < 1e-10:
                break
        vectors[i] = vector
    return values, vectors
