"""Turning scores into probabilities that are right as often as they claim."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from benchside.streams import Array


class Calibration(NamedTuple):
    temperature: float
    loss: float


def calibrate(scores: Array, labels: Array) -> Calibration:
    """The divisor that gives held-out `scores` the least log loss. It changes no label."""
    n_rows, n_classes = scores.shape
    # Laplace's rule of succession: forty right out of forty is no reason for certainty.
    targets = (np.eye(n_classes)[labels] * n_rows + 1) / (n_rows + n_classes)

    def loss(log_temperature: float) -> float:
        log_probabilities = log_softmax(scores / np.exp(log_temperature), axis=1)
        return float(-(targets * log_probabilities).sum() / n_rows)

    best = minimize_scalar(loss, bounds=(-5, 15), method="bounded")
    return Calibration(float(np.exp(best.x)), float(best.fun))
