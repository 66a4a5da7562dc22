"""Fuzzy c-means (Bezdek), and k-means, which is its limit as the fuzziness falls to 1."""

from typing import Self, TypeAlias

import numpy as np

from benchside.processing.sampling import sample_of
from benchside.streams import Array
from benchside.streams.compiled import compiled

MAX_ROUNDS = 300
# How far the centres may still move in a round, relative to the spread of the points.
TOLERANCE = 1e-7
TRIAL_TOLERANCE = 1e-3
TRIAL_VALUES = 20_000
MIN_TRIAL_ROWS = 500
CHUNK_ROWS = 512  # They stay in the processor's first cache.

# Its first row, and how many. Unsigned, so that no check for a negative index slows the loops.
Chunk: TypeAlias = tuple[np.uint64, np.uint64]


class FuzzyCMeans:
    """Tries `n_init` seeded starts on a sample of the rows, and finishes the best on all of them.

    Clusters are ordered by size, the largest first. `init` gives the starting centres instead.
    """

    def __init__(
        self, n_clusters: int, m: float = 2.0, n_init: int = 10, init: Array | None = None
    ) -> None:
        self.n_clusters = n_clusters
        self.m = float(m)
        self.n_init = n_init
        self.init = init

    def fit(self, rows: Array) -> Self:
        points = _by_channel(rows)
        spread = float(points.var(axis=1).sum())
        centres = self._best_start(rows, spread) if self.init is None else self.init.astype(float)
        membership, self.inertia_ = self._iterate(points, centres, TOLERANCE**2 * spread)
        labels = membership.argmax(axis=0)
        sizes = np.bincount(labels, minlength=self.n_clusters)
        first_rows = (labels == np.arange(self.n_clusters)[:, None]).argmax(axis=1)
        order = np.lexsort((first_rows, -sizes))
        self.cluster_centers_, self.membership_ = centres[order], membership[order].T
        self.labels_ = np.argsort(order)[labels]
        return self

    def predict_proba(self, rows: Array) -> Array:
        """Each row's membership of each cluster."""
        return self._iterate(_by_channel(rows), self.cluster_centers_.copy(), np.inf)[0].T

    def predict(self, rows: Array) -> Array:
        return np.asarray(self.predict_proba(rows).argmax(axis=1))

    def _best_start(self, rows: Array, spread: float) -> Array:
        sample = rows[sample_of(len(rows), max(MIN_TRIAL_ROWS, TRIAL_VALUES // rows.shape[1]))]
        points = _by_channel(sample)
        best, lowest = np.empty(0), np.inf
        for centres in _spread_out(points, self.n_clusters, self.n_init):
            _, inertia = self._iterate(points, centres, TRIAL_TOLERANCE**2 * spread)
            # Starts that reach the same optimum must not be told apart by rounding.
            if inertia < lowest * (1 - 1e-4):
                best, lowest = centres, inertia
        return best

    def _iterate(self, points: Array, centres: Array, still: float) -> tuple[Array, float]:
        membership = np.empty((self.n_clusters, points.shape[1]))
        return membership, _rounds(points, centres, self.m, still, membership)


class KMeans(FuzzyCMeans):
    """Lloyd's algorithm: every membership is 0 or 1."""

    def __init__(self, n_clusters: int, n_init: int = 10, init: Array | None = None) -> None:
        super().__init__(n_clusters, 1.0, n_init, init)


def _by_channel(rows: Array) -> Array:
    """Channels by points, so that the inner loops run along the points and vectorize."""
    return np.array(rows.T, dtype=float, order="C")


def _spread_out(points: Array, count: int, starts: int) -> Array:
    """k-means++: each centre of a start is a point, drawn by its squared distance from the rest."""
    rng = np.random.default_rng(0)
    draws = np.array(
        [[rng.integers(points.shape[1]), *rng.random(count - 1)] for _ in range(starts)]
    )
    chosen, nearest = draws.astype(int), np.full((starts, points.shape[1]), np.inf)
    for k in range(1, count):
        offsets = points[:, None] - points[:, chosen[:, k - 1], None]
        nearest = np.minimum(nearest, np.einsum("csp,csp->sp", offsets, offsets))
        cumulative = nearest.cumsum(axis=1)
        chosen[:, k] = (cumulative >= draws[:, k, None] * cumulative[:, -1:]).argmax(axis=1)
    return np.ascontiguousarray(points.T[chosen])


@compiled
def _rounds(points: Array, centres: Array, m: float, still: float, membership: Array) -> float:
    """Moves `centres` until their squared step is at most `still`. Returns the objective."""
    (count, channels), objective = centres.shape, 0.0
    distances, scratch = np.empty((count, CHUNK_ROWS)), np.empty((2, CHUNK_ROWS))
    for _ in range(MAX_ROUNDS):
        sums, objective, moved = np.zeros((count, channels + 1)), 0.0, 0.0
        for start in range(0, points.shape[1], CHUNK_ROWS):
            chunk = np.uint64(start), np.uint64(min(CHUNK_ROWS, points.shape[1] - start))
            _share_out(points, chunk, centres, m, membership, distances, scratch)
            objective += _add_up(points, chunk, m, membership, distances, sums)
        for c in range(count):
            for j in range(channels if sums[c, -1] else 0):
                step = sums[c, j] / sums[c, -1] - centres[c, j]
                centres[c, j] += step
                moved += step * step
        if moved <= still:
            break
    return objective


@compiled
def _share_out(
    points: Array,
    chunk: Chunk,
    centres: Array,
    m: float,
    membership: Array,
    distances: Array,
    scratch: Array,
) -> None:
    """Fills in the chunk's squared `distances` and its `membership`."""
    (start, rows), nearest, total = chunk, scratch[0], scratch[1]
    for i in range(rows):
        nearest[i], total[i] = np.inf, 0.0
    for c in range(len(centres)):
        # Not quite zero, so that a point on a centre needs no case of its own.
        for i in range(rows):
            distances[c, i] = 1e-300
        for j in range(len(points)):
            centre = centres[c, j]
            for i in range(rows):
                distances[c, i] += (points[j, start + i] - centre) ** 2
        for i in range(rows):
            nearest[i] = min(nearest[i], distances[c, i])
    for c in range(len(centres)):
        for i in range(rows):
            share = nearest[i] / distances[c, i]
            if m == 1:
                share = 1.0 if share == 1 and total[i] == 0 else 0.0
            elif m != 2:
                share **= 1 / (m - 1)
            membership[c, start + i] = share
            total[i] += share
    for i in range(rows):
        total[i] = 1 / total[i]
    for c in range(len(centres)):
        for i in range(rows):
            membership[c, start + i] *= total[i]


@compiled
def _add_up(
    points: Array, chunk: Chunk, m: float, membership: Array, distances: Array, sums: Array
) -> float:
    """Adds each cluster's weighted points and, last, its weight. Returns the chunk's objective."""
    (start, rows), objective = chunk, 0.0
    weights = distances  # Each takes the place of a distance that is no longer needed.
    for c in range(len(sums)):
        mass = 0.0
        for i in range(rows):
            u = membership[c, start + i]
            weight = u * u if m == 1 or m == 2 else u**m
            objective += weight * distances[c, i]
            weights[c, i] = weight
            mass += weight
        sums[c, -1] += mass
        for j in range(len(points)):
            total = 0.0
            for i in range(rows):
                total += weights[c, i] * points[j, start + i]
            sums[c, j] += total
    return objective
