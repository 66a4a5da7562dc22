"""Bringing features to one scale, and optionally to their principal components."""

from dataclasses import dataclass

import numpy as np

from benchside.streams import Array


@dataclass(frozen=True, eq=False)
class Scaling:
    mean: Array  # (features,)
    scale: Array  # (features,)
    components: Array | None = None  # (components, features)

    @staticmethod
    def fit(vectors: Array) -> "Scaling":
        mean, spread = vectors.mean(axis=0), vectors.std(axis=0)
        # A constant feature has only its rounding error for a spread, which must not be magnified.
        return Scaling(mean, np.where(spread > 1e-6 * np.abs(mean), spread, 1.0))

    def transform(self, vectors: Array) -> Array:
        scaled: Array = (vectors - self.mean) / self.scale
        return scaled if self.components is None else scaled @ self.components.T
