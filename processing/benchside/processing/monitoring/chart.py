"""A control chart: Hotelling's T-squared and the residual Q of a PCA, each with a limit."""

from statistics import NormalDist
from typing import Self

import numpy as np

from benchside.processing.monitoring.recursive import RecursivePCA, fading
from benchside.streams import Array

FOLDS = 5
STRAY_DEVIATIONS = 6


class ControlChart:
    """Limits come from rows that the PCA had not seen, for those that it had seen fit too well.

    Both statistics are sums of squares, whose cube roots are nearly normal (Wilson and Hilferty).
    """

    def __init__(self, n_components: int, forgetting: float = 1.0) -> None:
        self.pca = RecursivePCA(n_components, forgetting)

    def fit(self, rows: Array) -> Self:
        """Leaves out strays, such as a spectrum with a spike. `usual_` marks the other rows."""
        roots = self._held_out_roots(rows)
        excess = roots - np.median(roots, axis=0)
        # A quantile this high still holds where many rows are equal, as with a coarse sensor.
        spread = np.quantile(np.abs(excess), 0.9, axis=0) / NormalDist().inv_cdf(0.95)
        self.usual_ = (excess <= STRAY_DEVIATIONS * spread).all(axis=1)
        if not self.usual_.all():
            rows = rows[self.usual_]
            roots = self._held_out_roots(rows)
        self.pca = RecursivePCA(self.pca.n_components, self.pca.forgetting).partial_fit(rows)
        self._moments = np.array([roots.mean(axis=0), (roots**2).mean(axis=0)])
        # What float32 leaves of a row that the components explain fully.
        self._least_q = 1e-12 * float((rows**2).sum(axis=1).mean()) + 1e-30
        return self

    def partial_fit(self, rows: Array) -> Self:
        roots = np.cbrt(_statistics(self.pca, rows))
        shares = fading(len(rows), self.pca.forgetting) / self.pca.partial_fit(rows).weight_
        self._moments = (1 - shares.sum()) * self._moments + shares @ np.array([roots, roots**2])
        return self

    def statistics(self, rows: Array) -> Array:
        """T-squared and Q, side by side."""
        return _statistics(self.pca, rows)

    def limits(self, deviations: float) -> Array:
        """T-squared and Q that lie so many standard deviations above the usual."""
        mean, square = self._moments
        seen = (mean + deviations * np.sqrt(np.maximum(square - mean**2, 0))) ** 3
        # T-squared rises towards its chi-squared law as the components settle.
        count = self.pca.n_components
        in_theory = count * (1 - 2 / (9 * count) + deviations * np.sqrt(2 / (9 * count))) ** 3
        return np.asarray(np.maximum(seen, [in_theory, self._least_q]))

    def _held_out_roots(self, rows: Array) -> Array:
        """Folds are stretches, since a row's neighbours in time are too like it."""
        parts = []
        for fold in np.array_split(np.arange(len(rows)), FOLDS):
            pca = RecursivePCA(self.pca.n_components).partial_fit(np.delete(rows, fold, axis=0))
            parts.append(_statistics(pca, rows[fold]))
        return np.asarray(np.cbrt(np.vstack(parts)))


def residuals(pca: RecursivePCA, rows: Array) -> Array:
    centred = rows - pca.mean_
    return np.asarray(centred - centred @ pca.components_.T @ pca.components_)


def _statistics(pca: RecursivePCA, rows: Array) -> Array:
    centred = rows - pca.mean_
    white = centred @ pca.whitening_.T
    q = np.einsum("ij,ij->i", centred, centred) - white**2 @ pca.explained_variance_
    return np.column_stack([(white**2).sum(axis=1), np.maximum(q, 0)])
