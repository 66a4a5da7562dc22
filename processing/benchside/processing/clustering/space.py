"""The space in which component scores are clustered."""

from typing import Self

import numpy as np

from benchside.streams import Array

# Chosen on the simulated maps of benchmarks/raman_accuracy.py.
BRIGHTNESS_POWER = 2 / 3
DIM_SHARE = 0.25


class BalancedSpace:
    """Lies between the spectra's own distances and those of whitened scores.

    In their own distances the strongest contrast hides the others. Whitening instead makes a faint
    drift count as much as a change of material. So each direction is scaled by the square root of
    its spread: half a whitening.

    For spectra, brightness is compressed first. Focus changes it by tens of percent within one
    material, but normalizing it away would hide voids and tubules, which differ in nothing else.
    """

    def __init__(self, loadings: Array, mean: Array, *, compress: bool) -> None:
        # Coordinates of the loadings and the mean in an orthonormal basis of the space they span.
        spanning = np.vstack([loadings.reshape(len(loadings), -1), mean.ravel()])
        self.basis = np.linalg.qr(spanning.T, mode="r").T
        self.power = BRIGHTNESS_POWER if compress else 0

    def fit(self, scores: Array) -> Self:
        # Dim points are magnified only so far, or their noise would become structure.
        self.dim = DIM_SHARE * np.linalg.norm(self._spectra(scores), axis=1).mean()
        points = self._compressed(scores)
        self.centre = points.mean(axis=0)
        _, spread, directions = np.linalg.svd(points - self.centre, full_matrices=False)
        kept = np.flatnonzero(spread > 1e-9 * spread[0])[: scores.shape[1]]
        self.scaling = directions[kept].T / np.sqrt(spread[kept])
        return self

    def transform(self, scores: Array) -> Array:
        return np.asarray((self._compressed(scores) - self.centre) @ self.scaling)

    def _spectra(self, scores: Array) -> Array:
        return np.asarray(scores @ self.basis[:-1] + self.basis[-1])

    def _compressed(self, scores: Array) -> Array:
        spectra = self._spectra(scores)
        brightness = np.linalg.norm(spectra, axis=1, keepdims=True)
        return np.asarray(spectra / (brightness + self.dim) ** self.power)
