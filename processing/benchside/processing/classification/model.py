"""A trained model, and what it says about an item."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from benchside.processing.classification.novelty import Novelty
from benchside.processing.classification.predictors import Predictor
from benchside.processing.classification.scaling import Scaling
from benchside.streams import Array, BenchsideError


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Array = odds / odds.sum(axis=-1, keepdims=True)
    return shares


def takes_spectra(metadata: Mapping[str, Any]) -> bool:
    """Whether a model with this `metadata` makes its own features, of raw spectra."""
    return "spectra" in (metadata.get("features") or {})


@dataclass(frozen=True, eq=False)
class Prediction:
    """For each item, and for each of its tiles. NaN where there were no features."""

    probabilities: Array  # (items, classes)
    novelty: Array  # (items,): above 1 is unfamiliar
    tile_probabilities: Array  # (items, tiles, classes)
    tile_novelty: Array  # (items, tiles)

    @property
    def unfamiliar(self) -> Array:
        return ~(self.novelty <= 1)


@dataclass(frozen=True, eq=False)
class Model:
    """`metadata` holds anything that JSON can. Its "features" say how the vectors were made."""

    classes: tuple[str, ...]
    scaling: Scaling
    predictor: Predictor
    temperature: float
    novelty: Novelty
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def n_features(self) -> int:
        return len(self.scaling.mean)

    def predict_proba(self, vectors: Array) -> Array:
        """Calibrated probabilities, (rows, classes)."""
        if vectors.shape[1] != self.n_features:
            raise BenchsideError(
                f"The model was trained on {self.n_features} features, not {vectors.shape[1]}."
            )
        scores = self.predictor.decision_function(self.scaling.transform(vectors))
        return softmax(scores / self.temperature)

    def assess(self, items: Array) -> Prediction:
        """Classifies (items, tiles, features). An item that is one vector has one tile.

        An item's probabilities are the mean over its familiar tiles, or over all if none is, so
        that bare glass has no vote. Its novelty is that of its median tile.
        """
        known = np.isfinite(items).all(axis=2)
        probabilities = np.full((*known.shape, len(self.classes)), np.nan)
        novelty = np.full(known.shape, np.nan)
        probabilities[known] = self.predict_proba(items[known])
        novelty[known] = self.novelty.distance(items[known])

        familiar = novelty <= 1
        voters = np.where(familiar.any(axis=1, keepdims=True), familiar, known)[..., None]
        with np.errstate(invalid="ignore"):
            mean = probabilities.sum(axis=1, where=voters) / voters.sum(axis=1)
        # NaN sorts last, so the median of the known tiles is in the middle of those before it.
        median = np.sort(novelty, axis=1)[np.arange(len(items)), known.sum(axis=1) // 2]
        return Prediction(mean, median, probabilities, novelty)
