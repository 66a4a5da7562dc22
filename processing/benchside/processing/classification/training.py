"""Training a model, and testing a recipe on patients that it has not seen."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from benchside.processing.classification.calibration import calibrate
from benchside.processing.classification.examples import Examples
from benchside.processing.classification.learners import LEARNERS
from benchside.processing.classification.model import Model
from benchside.processing.classification.novelty import Novelty
from benchside.processing.classification.predictors import Predictor
from benchside.processing.classification.recipe import PCA_VARIANCE, Recipe
from benchside.processing.classification.scaling import Scaling
from benchside.processing.decomposition.pca import PCA
from benchside.streams import Array

INNER_FOLDS = 5
UNFAMILIAR_SHARE = 0.03
"""Of ordinary items from new patients, the share that may be called unfamiliar."""


def train(examples: Examples, recipe: Recipe, *, calibrated: bool = True) -> Model:
    """Fits to all `examples`.

    The classifier's tuning parameter, its temperature and the limit of the familiar are all chosen
    on patients held out in turn. Without `calibrated`, a classifier that needs no tuning skips
    that, which gives the same labels in a sixth of the time.
    """
    vectors, labels = examples.rows()
    scaling, candidates = _fit_candidates(vectors, labels, recipe)
    novelty = fit_novelty(vectors)
    if not calibrated and len(candidates) == 1:
        return Model(examples.classes, scaling, candidates[0], 1.0, novelty)

    trials = [_hold_out(examples, fold, recipe) for fold in examples.folds(INNER_FOLDS)]
    truth, distances, *scores = (np.concatenate(parts) for parts in zip(*trials, strict=True))
    calibrations = [calibrate(candidate_scores, truth) for candidate_scores in scores]
    best = int(np.argmin([calibration.loss for calibration in calibrations]))
    limit = np.quantile(distances, 1 - UNFAMILIAR_SHARE, method="higher")
    novelty = dataclasses.replace(novelty, limit=max(float(limit), 1e-6))
    return Model(
        examples.classes, scaling, candidates[best], calibrations[best].temperature, novelty
    )


def predict(model: Model, items: Sequence[Array]) -> tuple[Array, Array]:
    """Each item's probabilities and whether it is unfamiliar, as `classify` gives them."""
    predictions = [model.assess(item[None]) for item in items]
    return (
        np.concatenate([prediction.probabilities for prediction in predictions]),
        np.concatenate([prediction.unfamiliar for prediction in predictions]),
    )


def cross_validate(
    examples: Examples,
    folds: Sequence[Array],
    fit: Callable[[Examples], Model],
) -> tuple[Array, Array]:
    """As `predict`, with each fold's items judged by a model that `fit` made from the others."""
    probabilities = np.empty((len(examples.items), len(examples.classes)))
    unfamiliar = np.empty(len(examples.items), bool)

    def test(fold: Array) -> None:
        model = fit(examples.take(~fold))
        probabilities[fold], unfamiliar[fold] = predict(model, examples.take(fold).items)

    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(test, folds))
    return probabilities, unfamiliar


def fit_novelty(vectors: Array) -> Novelty:
    scaling = Scaling.fit(vectors)
    n_rows, n_features = vectors.shape
    kept = max(1, min(n_rows // 4, n_features // 2, 128))
    pca = PCA(kept).fit(scaling.transform(vectors))
    # The floor keeps features that repeat each other from making rounding errors look foreign.
    floor = 0.01
    other = (pca.var_.sum() - pca.explained_variance_.sum()) / max(n_features - kept, 1)
    return Novelty(scaling, pca.components_, pca.explained_variance_ + floor, float(other + floor))


def _hold_out(examples: Examples, fold: Array, recipe: Recipe) -> list[Array]:
    """The fold's labels, distances from the other folds, and scores from each candidate."""
    seen, seen_labels = examples.take(~fold).rows()
    unseen, unseen_labels = examples.take(fold).rows()
    scaling, candidates = _fit_candidates(seen, seen_labels, recipe)
    scaled = scaling.transform(unseen)
    scores = [candidate.decision_function(scaled) for candidate in candidates]
    return [unseen_labels, fit_novelty(seen).distance(unseen), *scores]


def _fit_candidates(
    vectors: Array, labels: Array, recipe: Recipe
) -> tuple[Scaling, Sequence[Predictor]]:
    scaling = Scaling.fit(vectors)
    if recipe.pca:
        pca = PCA(vectors.shape[1]).fit(scaling.transform(vectors))
        kept = np.searchsorted(pca.explained_variance_.cumsum(), PCA_VARIANCE * pca.var_.sum()) + 1
        scaling = dataclasses.replace(scaling, components=pca.components_[:kept])
    return scaling, LEARNERS[recipe.classifier](scaling.transform(vectors), labels)
