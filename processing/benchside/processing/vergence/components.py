"""The transient and sustained components of an ensemble, and how far to trust them."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from benchside.processing.signals.arrays import samples, smooth
from benchside.processing.vergence import estimators
from benchside.processing.vergence.ensemble import SHAPES, Ensemble
from benchside.processing.vergence.measures import final_value, measure, velocity, without_baseline
from benchside.streams import Array, BenchsideError

Method: TypeAlias = Literal["regression", "constrained", "fastica", "jade"]

LIKE_VELOCITY = 0.8  # A correlation.
LINGERING = 0.2  # A share of the energy.
SMALLEST_TRANSIENT = 0.05  # A share of the response.


@dataclass
class DualModeComponents:
    """`fit` takes responses to one step, a row each, from the step on and in either direction.

    `mirror`, `fit_from_s` and `early_rotation` belong to the paper's methods, FastICA and JADE.
    """

    rate_hz: float
    method: Method = "regression"
    align: bool = False
    mirror: bool = True
    fit_from_s: float = 0.0
    early_rotation: bool = True

    def fit(self, responses: Array) -> Self:
        if len(responses) < 3 or not np.isfinite(responses).all():
            raise BenchsideError("Components need three responses or more, with no NaN in them.")
        if self.fit_from_s > 0.9 * responses.shape[1] / self.rate_hz:
            raise BenchsideError(f"fit_from_s = {self.fit_from_s:g} leaves too little to fit.")
        responses = without_baseline(responses.astype(float), self.rate_hz)
        if self.align:
            responses = aligned(responses, self.rate_hz)
        self.mean_, self.std_ = responses.mean(axis=0), responses.std(axis=0, ddof=1)
        self._sign = 1.0 if final_value(self.mean_) >= 0 else -1.0
        self._ensemble = Ensemble.of(self._sign * responses, self.rate_hz)

        components = self._split(self._ensemble)
        self.transient_, self.sustained_ = self._sign * components
        self.scree_ = np.zeros(SHAPES)
        self.scree_[: len(self._ensemble.modes)] = (self._ensemble.modes**2).mean(axis=1)
        self.doubt_ = _doubt(self._ensemble, components[0])
        self.resolved_ = not self.doubt_
        return self

    def bands(self, resamples: int = 200, seed: int = 0) -> Array:
        """The middle 95% of bootstrap estimates, indexed by component, by low or high, by time.

        They show how repeatable the estimate is, and not whether it is right.
        """
        random = np.random.default_rng(seed)
        estimates = [self._split(self._ensemble.resampled(random)) for _ in range(resamples)]
        return np.percentile(self._sign * np.array(estimates), [2.5, 97.5], axis=0).swapaxes(0, 1)

    def _split(self, ensemble: Ensemble) -> Array:
        if self.method == "regression":
            return estimators.regression(ensemble)
        if self.method == "constrained":
            return estimators.constrained(ensemble)
        return estimators.independent(
            ensemble,
            self.method,
            mirror=self.mirror,
            fit_from_s=self.fit_from_s,
            early_rotation=self.early_rotation,
        )


def aligned(responses: Array, rate_hz: float) -> Array:
    """Shifts each response to the median latency."""
    latencies = np.array([measure(response, rate_hz).latency_s for response in responses])
    shifts = np.round((latencies - np.median(latencies)) * rate_hz).astype(int)
    indices = np.arange(responses.shape[1]) + shifts[:, None]
    return np.take_along_axis(responses, indices.clip(0, responses.shape[1] - 1), axis=1)


def _doubt(ensemble: Ensemble, transient: Array) -> str:
    """Every method finds a transient in any ensemble. This says why one should not be believed."""
    second = estimators.ending_at_zero(ensemble.modes)
    if np.linalg.norm(ensemble.modes[1]) <= 1e-5 * np.linalg.norm(ensemble.modes[0]):
        return "the responses all have one shape"
    if (second[len(second) // 2 :] ** 2).sum() > LINGERING * (second**2).sum():
        return "the responses differ mostly by noise or drift"
    # A response that comes a little early differs from the mean by the mean's velocity.
    shape = smooth(second, samples(0.03, ensemble.rate_hz))
    if abs(np.corrcoef(shape, velocity(ensemble.mean, ensemble.rate_hz))[0, 1]) > LIKE_VELOCITY:
        return "differences in latency alone would give this transient"
    if not estimators.returns_to_zero(transient, ensemble.mean):
        return "this method's transient does not return to zero"
    if transient.max() < SMALLEST_TRANSIENT * final_value(ensemble.mean):
        return "the transient is too small to tell from none"
    return ""
