"""An ensemble of responses, reduced to the few shapes in which they differ."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from benchside.processing.decomposition.factors import leading_factors
from benchside.streams import Array

SHAPES = 10


@dataclass(frozen=True)
class Ensemble:
    """Each response is near `scores @ shapes`. Resampling the scores resamples the responses.

    Nothing is centered: the mean response is the first shape, and carries both components.
    """

    scores: Array
    shapes: Array
    rate_hz: float

    @classmethod
    def of(cls, responses: Array, rate_hz: float) -> Self:
        shapes = np.linalg.qr(leading_factors(responses, SHAPES).T).Q.T
        return cls(responses @ shapes.T, shapes, rate_hz)

    def resampled(self, random: np.random.Generator) -> Self:
        count = len(self.scores)
        return replace(self, scores=self.scores[random.integers(count, size=count)])

    @cached_property
    def mean(self) -> Array:
        return np.asarray(self.scores.mean(axis=0) @ self.shapes)

    @cached_property
    def modes(self) -> Array:
        """Principal components, largest first. Their second moments are those of the responses."""
        factors = leading_factors(self.scores, SHAPES)
        return np.asarray(factors @ self.shapes / np.sqrt(len(self.scores)))
