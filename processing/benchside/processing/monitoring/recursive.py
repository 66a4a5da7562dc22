"""PCA and ICA with a forgetting factor, in memory that does not grow."""

from typing import Self

import numpy as np

from benchside.processing.decomposition.factors import leading_factors
from benchside.processing.decomposition.ica import fourth_moments, jade_of_moments
from benchside.processing.decomposition.pca import leading_signs
from benchside.streams import Array

SPARE_COMPONENTS = 10  # Kept beyond those asked for, so that a rising one is not cut off.


def fading(rows: int, forgetting: float) -> Array:
    """The weights of the newest `rows` rows, oldest first."""
    return np.asarray(forgetting ** np.arange(rows - 1.0, -1, -1))


class RecursivePCA:
    """Each row multiplies the weight of those before it by `forgetting`.

    The scatter matrix is kept as its leading factors. A component keeps its sign as it turns.
    """

    def __init__(self, n_components: int, forgetting: float = 1.0) -> None:
        self.n_components = n_components
        self.forgetting = forgetting
        self.weight_ = 0.0

    def partial_fit(self, rows: Array) -> Self:
        count = self.n_components
        if not self.weight_:
            self.mean_: Array = rows[0].astype(float)
            self._factors = np.zeros((count, rows.shape[1]))
        weights, decay = fading(len(rows), self.forgetting), self.forgetting ** len(rows)
        old, new = self.weight_ * decay, weights.sum()
        shift = weights @ (rows - self.mean_) / new
        terms = np.vstack(
            [
                np.sqrt(decay) * self._factors,
                np.sqrt(weights)[:, None] * (rows - self.mean_ - shift),
                np.sqrt(old * new / (old + new)) * shift,
            ]
        )
        self._factors = leading_factors(terms, count + SPARE_COMPONENTS)
        self.weight_ = old + new
        self.mean_ = self.mean_ + new / self.weight_ * shift

        lengths = np.linalg.norm(self._factors[:count], axis=1)
        lengths[lengths <= 1e-6 * lengths[0]] = 0  # Beyond the rank, there is only rounding.
        components = self._factors[:count] * _inverse(lengths)[:, None]
        if old:
            signs = np.where((components * self.components_).sum(axis=1) < 0, -1, 1)
        else:
            signs = leading_signs(components)
        self.components_: Array = components * signs[:, None]
        self.explained_variance_ = lengths**2 / self.weight_
        self.whitening_ = self.components_ * _inverse(self.explained_variance_**0.5)[:, None]
        return self

    def transform(self, rows: Array) -> Array:
        return np.asarray((rows - self.mean_) @ self.components_.T)


class RecursiveICA:
    """JADE on fading fourth moments, in the space of a `RecursivePCA` that has had the same rows.

    Each update turns the sources as little as it can, so they keep their order and their signs.
    """

    def __init__(self, pca: RecursivePCA) -> None:
        self.pca = pca
        self._moments = np.zeros((pca.n_components**2,) * 2)

    def partial_fit(self, rows: Array) -> Self:
        pca = self.pca
        if not self._moments.any():
            self.components_: Array = pca.whitening_
        colouring = pca.components_.T * pca.explained_variance_**0.5
        left, _, right = np.linalg.svd(self.components_ @ colouring)
        unmixing = left @ right @ pca.whitening_
        weights = fading(len(rows), pca.forgetting) / pca.weight_
        white = (rows - pca.mean_) @ unmixing.T * weights[:, None] ** 0.25
        moments = (1 - weights.sum()) * self._moments + fourth_moments(white)
        rotation = jade_of_moments(moments)
        both = np.kron(rotation, rotation)
        self._moments, self.components_ = both @ moments @ both.T, rotation @ unmixing
        return self

    def transform(self, rows: Array) -> Array:
        return np.asarray((rows - self.pca.mean_) @ self.components_.T)


def _inverse(values: Array) -> Array:
    return np.asarray(1 / np.where(values > 0, values, np.inf))
