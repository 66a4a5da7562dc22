"""How well clusterings fit, and which number of clusters to suggest."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from benchside.processing.clustering.cmeans import FuzzyCMeans
from benchside.processing.sampling import sample_of
from benchside.streams import Array

SILHOUETTE_ROWS = 1000
CLEAR_SEPARATION = 0.65
CLEAR_GAIN = 0.05
# What one more cluster must reach where mixed points hide its gap.
LEAST_SHARE = 0.1
COMPACT_XIE_BENI = 0.08
SLIGHT_LOSS = 0.07
# What two spectra may leave of their mixture, as a share of what the nearer one alone leaves.
MIXTURE_MISFIT = 0.3


@dataclass(frozen=True)
class Validity:
    """Each score has one value for each clustering. Higher is better, except for Xie-Beni."""

    silhouette: Array
    separation: Array
    partition_coefficient: Array
    xie_beni: Array
    smallest_share: Array

    @classmethod
    def of(cls, points: Array, models: Sequence[FuzzyCMeans]) -> "Validity":
        """Scores `models`, which were fitted to `points` with a rising number of clusters."""
        sample = sample_of(len(points), SILHOUETTE_ROWS)
        distances = _squared_distances(points[sample])
        np.sqrt(distances, out=distances)
        return cls(
            np.array([_silhouette(distances, model.labels_[sample]) for model in models]),
            np.array([_separation(points, model) for model in models]),
            np.array([(model.membership_**2).sum() / len(points) for model in models]),
            np.array([_xie_beni(model) for model in models]),
            np.array([np.mean(model.labels_ == model.n_clusters - 1) for model in models]),
        )

    def finest(self, separation: float = CLEAR_SEPARATION) -> int:
        """The index of the finest clustering that is so well separated, or -1."""
        return int(np.flatnonzero(self.separation > separation).max(initial=-1))

    @property
    def suggested(self) -> int:
        """The index `finest`, unless there is none, or a finer one has a much better silhouette.

        The silhouette alone merges two similar materials when a third is unlike both. Features
        as narrow as the laser spot, such as tubules, have so many mixed points that no gap shows.
        So the next clustering is taken if its clusters are all large, and compact or, where none
        is clear, better separated.
        """
        best, finest = int(self.silhouette.round(6).argmax()), self.finest()
        gain = self.silhouette[best] - self.silhouette[finest]
        if finest >= 0 and best > finest and gain > CLEAR_GAIN:
            return best
        start = best if finest < 0 else finest
        compact = self.xie_beni < COMPACT_XIE_BENI
        worthy = (
            (self.smallest_share >= LEAST_SHARE)
            & (self.silhouette > self.silhouette[start] - SLIGHT_LOSS)
            & (self.separation > self.separation[best] if finest < 0 else compact)
        )
        return start + int(worthy[start + 1 : start + 2].any())


def thin_mixtures(spectra: Array, labels: Array) -> int:
    """How many small clusters have a mean spectrum that is a mixture of two large ones'."""
    members = labels == np.unique(labels)[:, None]
    sums, small = members @ spectra, members.mean(axis=1) < LEAST_SHARE
    return sum(
        any(_is_mixture(one, np.array(parts)) for parts in combinations(sums[~small], 2))
        for one in sums[small]
    )


def _is_mixture(spectrum: Array, parts: Array) -> bool:
    amounts = np.linalg.lstsq(parts.T, spectrum)[0]
    alone = parts * (parts @ spectrum / (parts**2).sum(axis=1))[:, None]
    allowed = MIXTURE_MISFIT * np.linalg.norm(spectrum - alone, axis=1).min()
    return bool((amounts > 0).all() and np.linalg.norm(spectrum - amounts @ parts) < allowed)


def _squared_distances(points: Array) -> Array:
    centred = points - points.mean(axis=0)
    squares = centred @ (-2 * centred.T)
    norms = squares.diagonal() / -2
    squares += norms
    squares += norms[:, None]
    return np.asarray(np.maximum(squares, 0, out=squares))


def _silhouette(distances: Array, labels: Array) -> float:
    members = labels[:, None] == np.unique(labels)
    sizes, sums = members.sum(axis=0), (members.T.astype(float) @ distances).T
    if len(sizes) < 2:
        return 0.0
    others = members @ sizes - 1
    own = sums[members] / np.maximum(others, 1)
    nearest = np.where(members, np.inf, sums / sizes).min(axis=1)
    return float(np.mean((nearest - own) / np.maximum(own, nearest) * (others > 0)))


def _separation(points: Array, model: FuzzyCMeans) -> float:
    """How empty it is halfway between the two least separated clusters, from 0 to 1.

    Points midway are counted against those at the sparser end, with a margin for chance.
    """
    clusters = [points[model.labels_ == number] for number in range(model.n_clusters)]
    if not all(map(len, clusters)):
        return 0.0
    medians = [np.median(cluster, axis=0) for cluster in clusters]
    worst = 1.0
    for a, b in combinations(range(model.n_clusters), 2):
        line = medians[b] - medians[a]
        along = (np.vstack([clusters[a], clusters[b]]) - medians[a]) @ line / (line @ line)
        start, middle, end = (np.count_nonzero(abs(along - at) < 0.15) for at in (0, 0.5, 1))
        worst = min(worst, 1 - (middle + np.sqrt(middle) + 1) / max(min(start, end), 1))
    return max(worst, 0.0)


def _xie_beni(model: FuzzyCMeans) -> float:
    gaps = _squared_distances(model.cluster_centers_)[np.triu_indices(model.n_clusters, 1)]
    return float(model.inertia_ / len(model.labels_) / gaps.min()) if gaps.all() else np.inf
