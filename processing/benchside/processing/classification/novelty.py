"""How unlike the training set a vector is."""

from dataclasses import dataclass

import numpy as np

from benchside.processing.classification.scaling import Scaling
from benchside.streams import Array


@dataclass(frozen=True, eq=False)
class Novelty:
    """Mahalanobis distance, in units of `limit`.

    A few hundred examples cannot fix a whole covariance matrix, so the leading principal axes have
    a variance each, and all other directions share one.
    """

    scaling: Scaling
    axes: Array  # (axes, features)
    variances: Array  # (axes,)
    other_variance: float
    limit: float = 1.0

    def distance(self, vectors: Array) -> Array:
        scaled = self.scaling.transform(vectors)
        along = (scaled @ self.axes.T) ** 2
        across = np.maximum((scaled**2).sum(axis=1) - along.sum(axis=1), 0)
        squared = along @ (1 / self.variances) + across / self.other_variance
        distance: Array = np.sqrt(squared) / self.limit
        return distance
