"""The classifiers, by name.

A learner takes scaled vectors and labels 0 to k - 1. It returns a predictor for each value of its
one tuning parameter, smoothest first, and training chooses among them on held-out patients.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from benchside.processing.classification import ensembles
from benchside.processing.classification.predictors import (
    Linear,
    Neighbours,
    Predictor,
    SupportVectors,
    kernel_matrix,
)
from benchside.processing.classification.recipe import ClassifierName
from benchside.streams import Array

Learner: TypeAlias = Callable[[Array, Array], Sequence[Predictor]]


def as_linear(fitted: LogisticRegression | LinearDiscriminantAnalysis) -> Linear:
    weights, intercepts = fitted.coef_.T.copy(), fitted.intercept_.copy()
    if len(intercepts) == 1:  # Of two classes, scikit-learn scores only the second.
        return Linear(weights * [-0.5, 0.5], intercepts * [-0.5, 0.5])
    return Linear(weights, intercepts)


def logistic_penalty(weight: float) -> dict[str, float]:
    """scikit-learn 1.10 takes it as `alpha`, and the last release for Python 3.11 as `C`."""
    return {"alpha": weight} if hasattr(LogisticRegression(), "alpha") else {"C": 1 / weight}


def logistic(vectors: Array, labels: Array) -> list[Linear]:
    model = LogisticRegression(warm_start=True, max_iter=5000)
    # In proportion to the total variance, one range suits ten features or a thousand.
    penalties = map(logistic_penalty, vectors.shape[1] / np.logspace(0, 3, 7))
    return [as_linear(model.set_params(**p).fit(vectors, labels)) for p in penalties]


def lda(vectors: Array, labels: Array) -> list[Linear]:
    if np.bincount(labels).min() == 1:  # Doubled, they give the same fit, and no warning.
        vectors, labels = vectors.repeat(2, axis=0), labels.repeat(2)
    model = LinearDiscriminantAnalysis(solver="lsqr")
    shrinkages = (0.5, 0.1, 0.01, 0.0001)
    return [as_linear(model.set_params(shrinkage=s).fit(vectors, labels)) for s in shrinkages]


def knn(vectors: Array, labels: Array) -> list[Neighbours]:
    votes = np.eye(labels.max() + 1)[labels]
    return [Neighbours(vectors, votes, min(count, len(labels))) for count in (25, 15, 9, 5, 3, 1)]


def svm(kernel: str, vectors: Array, labels: Array) -> list[SupportVectors]:
    similarity = kernel_matrix(kernel, vectors, vectors)
    n_classes = labels.max() + 1

    def fit(cost: float) -> SupportVectors:
        weights, intercepts = np.zeros((len(labels), n_classes)), np.zeros(n_classes)
        # Of two classes, one machine tells all.
        for label in [1] if n_classes == 2 else range(n_classes):
            machine = SVC(kernel="precomputed", C=cost).fit(similarity, labels == label)
            weights[machine.support_, label] = machine.dual_coef_[0]
            intercepts[label] = machine.intercept_[0]
        used = weights.any(axis=1)
        return SupportVectors(kernel, vectors[used], weights[used], intercepts)

    return [fit(cost) for cost in (0.3, 1, 3, 10, 30)]


LEARNERS: dict[ClassifierName, Learner] = {
    "logistic": logistic,
    "lda": lda,
    "knn": knn,
    "svm": partial(svm, "gaussian"),
    "svm-linear": partial(svm, "linear"),
    "svm-polynomial": partial(svm, "polynomial"),
    "random-forest": lambda vectors, labels: [ensembles.random_forest(vectors, labels)],
    "rotation-forest": lambda vectors, labels: [ensembles.rotation_forest(vectors, labels)],
    "rotboost": lambda vectors, labels: [ensembles.rotboost(vectors, labels)],
}
