"""The spaces in which component scores are clustered.

In the spectra's own distances the strongest contrast hides the others. Whitening instead makes a
faint drift count as much as a change of material. And brightness cuts both ways: focus changes it
by tens of percent within one material, yet voids and tubules may differ in nothing else.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np

from benchside.processing.decomposition.noise import signal_components
from benchside.streams import Array, Layout

# A spectrum is divided by (its length + floor × the mean length) ** power. The floor keeps the
# noise of dim points from being magnified into structure. Each direction is then divided by its
# spread ** whitening. benchmarks/raman_accuracy.py measures the outcome.
RECIPES = {
    # Power, floor, whitening.
    "balanced": (0.6, 0.25, 0.5),
    "shape": (1.0, 0.02, 0.0),
    "half_whitened": (0.0, 0.0, 0.5),
}


@dataclass(frozen=True, eq=False)
class ScoreSpace:
    """Places scores by the spectra that they stand for: `mean + scores @ loadings`."""

    kept: Array  # The components that count.
    basis: Array  # Their loadings and the mean, in an orthonormal basis of the space they span.
    power: float
    floor: float
    centre: Array
    scaling: Array

    @staticmethod
    def fit(recipe: str, layout: Layout, scores: Array) -> "ScoreSpace | None":
        """`layout` is that of the scores. They need no space to be `euclidean`."""
        if recipe == "euclidean":
            return None
        power, floor, whitening = RECIPES[recipe]
        constants = {name: constant.value for name, constant in layout.constants.items()}
        kept = signal_components(constants.get("above_noise", np.ones(scores.shape[1], bool)))
        loadings = constants["loadings"][kept].reshape(len(kept), -1)
        basis = np.linalg.qr(np.vstack([loadings, constants["mean"].ravel()]).T).R.T
        floor *= float(np.linalg.norm(scores[:, kept] @ basis[:-1] + basis[-1], axis=1).mean())
        size = basis.shape[1]
        space = ScoreSpace(kept, basis, power, floor, np.zeros(size), np.eye(size))
        points = space.transform(scores)
        centre = points.mean(axis=0)
        _, spread, directions = np.linalg.svd(points - centre, full_matrices=False)
        real = np.flatnonzero(spread > 1e-9 * spread[0])[: len(kept)]
        scaling = directions[real].T / spread[real] ** whitening
        return dataclasses.replace(space, centre=centre, scaling=scaling)

    def spectra(self, scores: Array) -> Array:
        """In the orthonormal basis."""
        return np.asarray(scores[:, self.kept] @ self.basis[:-1] + self.basis[-1])

    def transform(self, scores: Array) -> Array:
        spectra = self.spectra(scores)
        lengths = np.linalg.norm(spectra, axis=1, keepdims=True)
        compressed = spectra / (lengths + self.floor) ** self.power
        return np.asarray((compressed - self.centre) @ self.scaling)
