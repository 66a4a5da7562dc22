"""Principal components that are exact however the rows arrive."""

from functools import cached_property
from typing import Literal, Self

import numpy as np

from benchside.processing.decomposition.eigen import largest_eigenpairs, nipals
from benchside.streams import Array, BenchsideError
from benchside.streams.compiled import compiled

BATCH_ROWS = 2048
MAX_WIDTH = 8192  # A scatter matrix this wide takes 512 MB.
MAX_WIDE_VALUES = 2**25  # Wider rows are kept instead, up to this many numbers.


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
        rows = _as_floats(rows, copy=True)
        width = rows.shape[1]
        if width > MAX_WIDTH and (self.n_samples_seen_ + len(rows)) * width > MAX_WIDE_VALUES:
            raise BenchsideError(
                f"Rows of {width:,} values are too wide for components of more than "
                f"{MAX_WIDE_VALUES // width:,} rows. Crop or bin them to {MAX_WIDTH:,} values."
            )
        self.__dict__.pop("_solution", None)
        self._pending.append(rows)
        self.n_samples_seen_ += len(rows)
        # Merging in fixed batches makes the rounding, too, independent of how rows arrive.
        while width <= MAX_WIDTH:
            size = BATCH_ROWS if self._merged else max(BATCH_ROWS, width)
            if self.n_samples_seen_ - self._merged < size:
                break
            pending = np.concatenate(self._pending) if len(self._pending) > 1 else self._pending[0]
            self._mean, self._scatter = self._merge(pending[:size])
            self._pending = [pending[size:]]
            self._merged += size
        return self

    def transform(self, rows: Array) -> Array:
        rows, width = _as_floats(rows), len(self.mean_)
        if rows.shape[-1] != width:
            raise ValueError(f"The rows must have {width} values, as those fitted had.")
        scores = _project(rows.reshape(-1, width), self.mean_, self.components_)
        return scores.reshape(*rows.shape[:-1], len(self.components_))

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
        self._mean = self._scatter = np.zeros(())

    def _merge(self, rows: Array) -> tuple[Array, Array]:
        """The mean and the scatter matrix with `rows` added, by Chan's update."""
        terms = np.empty((len(rows) + 1, rows.shape[1]))
        mean = _centre(rows, terms)
        share, shift = len(rows) / (self._merged + len(rows)), mean - self._mean
        terms[-1] = np.sqrt(self._merged * share) * shift
        scatter = terms.T @ terms
        scatter += self._scatter
        return self._mean + share * shift, scatter

    @cached_property
    def _solution(self) -> tuple[Array, Array, Array, Array]:
        rows = np.concatenate(self._pending)
        solve = nipals if self.method == "nipals" else largest_eigenpairs
        count = min(self.n_components, self.n_samples_seen_, rows.shape[1])
        if self._merged or len(rows) >= rows.shape[1]:
            mean, scatter = self._mean, self._scatter
            if len(rows):
                mean, scatter = self._merge(rows)
            squares = scatter.diagonal()
            values, components = solve(scatter, count)
        else:
            mean = _centre(rows, centred := np.empty(rows.shape))
            squares = np.einsum("ij,ij->j", centred, centred)
            values, scores = solve(centred @ centred.T, count)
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


def _as_floats(rows: Array, *, copy: bool | None = None) -> Array:
    rows = np.asarray(rows)
    return np.array(rows, np.float32 if rows.dtype == np.float32 else float, copy=copy, order="C")


@compiled
def _centre(rows: Array, centred: Array) -> Array:
    """Returns the mean."""
    mean = np.zeros(rows.shape[1])
    for row in range(len(rows)):
        for c in range(len(mean)):
            mean[c] += rows[row, c]
    for c in range(len(mean)):
        mean[c] /= len(rows)
    for row in range(len(rows)):
        for c in range(len(mean)):
            centred[row, c] = rows[row, c] - mean[c]
    return mean


@compiled
def _project(rows: Array, mean: Array, components: Array) -> Array:
    scores, centred = np.empty((len(rows), len(components))), np.empty(len(mean))
    for row in range(len(rows)):
        for c in range(len(mean)):
            centred[c] = rows[row, c] - mean[c]
        for k in range(len(components)):
            score = 0.0
            for c in range(len(mean)):
                score += centred[c] * components[k, c]
            scores[row, k] = score
    return scores
