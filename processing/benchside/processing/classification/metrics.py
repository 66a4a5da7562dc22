"""Accuracy, sensitivity, specificity and AUC, with intervals that count patients, not images.

Two images of one patient tend to be right or wrong together. So each measure's variance is summed
by patient (for the AUC, Obuchowski 1997), and the exact binomial interval is taken for the number
of independent cases that would have that variance (Korn and Graubard 1998).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import beta, t

from benchside.streams import Array

TAIL = 0.025


class Estimate(NamedTuple):
    """A fraction and its 95% interval."""

    value: float
    low: float
    high: float


class Measure(NamedTuple):
    value: float
    influence: Array  # (items,): how far each item pulls the value
    patients: int  # the number that it rests on
    most_cases: float  # more independent cases than this it cannot be worth

    def estimate(self, patients: Array) -> Estimate:
        variance = (np.bincount(patients, self.influence) ** 2).sum()
        spread = self.value * (1 - self.value)
        if min(variance, spread) < 1e-12 or self.patients < 2:
            # With no variance to go by, only the patients are surely independent.
            return clopper_pearson(self.value, self.patients)
        variance *= self.patients / (self.patients - 1)
        # A variance from few patients is itself uncertain.
        doubt = (t.isf(TAIL, self.patients - 1) / t.isf(TAIL, self.most_cases - 1)) ** 2
        return clopper_pearson(self.value, min(spread / variance, self.most_cases) / doubt)


def clopper_pearson(share: float, cases: float) -> Estimate:
    hits, misses = share * cases, (1 - share) * cases
    low = beta.ppf(TAIL, hits, misses + 1) if hits else 0
    high = beta.isf(TAIL, hits + 1, misses) if misses else 1
    return Estimate(share, float(low), float(high))


def proportion(hits: Array, among: Array, patients: Array) -> Measure:
    """The share of the items `among` that are `hits`."""
    value, count = float(hits[among].mean()), int(among.sum())
    influence = np.where(among, hits - value, 0) / count
    return Measure(value, influence, len(np.unique(patients[among])), count)


def area_under_roc(scores: Array, positive: Array, patients: Array) -> Measure:
    """The chance that a positive item scores above a negative one, with ties counting half."""

    def share_below(values: Array, others: Array) -> Array:
        ranks = [np.searchsorted(np.sort(others), values, side) for side in ("left", "right")]
        shares: Array = np.mean(ranks, axis=0) / len(others)
        return shares

    wins = share_below(scores[positive], scores[~positive])
    losses = 1 - share_below(scores[~positive], scores[positive])
    value = float(wins.mean())
    influence = np.empty(len(scores))
    influence[positive] = (wins - value) / len(wins)
    influence[~positive] = (losses - value) / len(losses)
    fewest = min(len(np.unique(patients[side])) for side in (positive, ~positive))
    return Measure(value, influence, fewest, 2 * len(scores))


def average(measures: Sequence[Measure]) -> Measure:
    return Measure(
        float(np.mean([measure.value for measure in measures])),
        np.mean([measure.influence for measure in measures], axis=0),
        min(measure.patients for measure in measures),
        sum(measure.most_cases for measure in measures),
    )


def score(
    labels: Array, probabilities: Array, patients: Array, positive: int | None
) -> dict[str, Estimate]:
    """The four measures, less any that lack the items they need. `patients` are numbers from 0.

    All but accuracy set the `positive` class against the rest or, with none, are the mean over the
    classes, each against the rest.
    """
    predicted = probabilities.argmax(axis=1)
    everything = np.ones(len(labels), bool)
    measures = {"accuracy": [proportion(predicted == labels, everything, patients)]}
    measures |= {"sensitivity": [], "specificity": [], "auc": []}
    for label in np.unique(labels) if positive is None else [positive]:
        has = labels == label
        if has.any():
            measures["sensitivity"].append(proportion(predicted == label, has, patients))
        if not has.all():
            measures["specificity"].append(proportion(predicted != label, ~has, patients))
        if has.any() and not has.all():
            measures["auc"].append(area_under_roc(probabilities[:, label], has, patients))
    return {name: average(parts).estimate(patients) for name, parts in measures.items() if parts}
