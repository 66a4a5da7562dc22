"""The spaces in which component scores are clustered.

In the spectra's own distances the strongest contrast hides the others. Whitening instead makes a
faint drift count as much as a change of material. And brightness cuts both ways: focus changes it
by tens of percent within one material, yet voids and tubules may differ in nothing else.
"""

from typing import Self

import numpy as np

from benchside.streams import Array

# A spectrum is divided by (its length + floor × the mean length) ** power. The floor keeps the
# noise of dim points from being magnified into structure. Each direction is then divided by its
# spread ** whitening. benchmarks/raman_accuracy.py measures the outcome.
RECIPES = {
    # Power, floor, whitening.
    "balanced": (0.6, 0.25, 0.5),
    "shape": (1.0, 0.02, 0.0),
    "half_whitened": (0.0, 0.0, 0.5),
}


class ScoreSpace:
    """Places scores by the spectra that they stand for: `mean + scores @ loadings`."""

    def __init__(self, recipe: str, loadings: Array, mean: Array) -> None:
        self.power, self.floor, self.whitening = RECIPES[recipe]
        # Coordinates of the loadings and the mean in an orthonormal basis of the space they span.
        spanning = np.vstack([loadings.reshape(len(loadings), -1), mean.ravel()])
        self.basis = np.linalg.qr(spanning.T).R.T

    def fit(self, scores: Array) -> Self:
        self.mean_length_ = np.linalg.norm(self._spectra(scores), axis=1).mean()
        points = self._compressed(scores)
        self.centre_ = points.mean(axis=0)
        _, spread, directions = np.linalg.svd(points - self.centre_, full_matrices=False)
        kept = np.flatnonzero(spread > 1e-9 * spread[0])[: scores.shape[1]]
        self.scaling_ = directions[kept].T / spread[kept] ** self.whitening
        return self

    def transform(self, scores: Array) -> Array:
        return np.asarray((self._compressed(scores) - self.centre_) @ self.scaling_)

    def _spectra(self, scores: Array) -> Array:
        return np.asarray(scores @ self.basis[:-1] + self.basis[-1])

    def _compressed(self, scores: Array) -> Array:
        spectra = self._spectra(scores)
        lengths = np.linalg.norm(spectra, axis=1, keepdims=True)
        return np.asarray(spectra / (lengths + self.floor * self.mean_length_) ** self.power)
