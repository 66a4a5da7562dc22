"""Training a model, and testing a recipe on patients that it has not seen."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from benchside.processing.classification.calibration import calibrate
from benchside.processing.classification.examples import Examples
from benchside.processing.classification.familiarity import fit_novelty
from benchside.processing.classification.learners import LEARNERS
from benchside.processing.classification.model import Model
from benchside.processing.classification.predictors import Predictor
from benchside.processing.classification.recipe import PCA_VARIANCE, Recipe
from benchside.processing.classification.scaling import Scaling
from benchside.processing.decomposition.pca import PCA
from benchside.streams import Array

INNER_FOLDS = 5


def train(examples: Examples, recipe: Recipe, *, calibrated: bool = True) -> Model:
    """Fits to all `examples`.

    The classifier's tuning parameter, its temperature and the limit of the familiar are all chosen
    on patients held out in turn. Without `calibrated`, a classifier that needs no tuning keeps its
    raw scores, which give the same labels in a fifth of the time.
    """
    vectors, labels = examples.rows()
    folds = [examples.for_each_tile(fold) for fold in examples.folds(INNER_FOLDS)]
    scaling, candidates = _fit_candidates(vectors, labels, recipe)
    best, temperature = 0, 1.0
    if calibrated or len(candidates) > 1:
        scores = np.empty((len(candidates), len(vectors), len(examples.classes)))
        for fold in folds:
            fold_scaling, trials = _fit_candidates(vectors[~fold], labels[~fold], recipe)
            held_out = fold_scaling.transform(vectors[fold])
            scores[:, fold] = [trial.decision_function(held_out) for trial in trials]
        temperatures, losses = np.array([calibrate(each, labels) for each in scores]).T
        best = int(losses.argmin())
        temperature = float(temperatures[best])
    novelty = fit_novelty(vectors, folds)
    return Model(examples.classes, scaling, candidates[best], temperature, novelty)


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


def _fit_candidates(
    vectors: Array, labels: Array, recipe: Recipe
) -> tuple[Scaling, Sequence[Predictor]]:
    scaling = Scaling.fit(vectors)
    if recipe.pca:
        pca = PCA(vectors.shape[1]).fit(scaling.transform(vectors))
        kept = np.searchsorted(pca.explained_variance_.cumsum(), PCA_VARIANCE * pca.var_.sum()) + 1
        scaling = dataclasses.replace(scaling, components=pca.components_[:kept])
    return scaling, LEARNERS[recipe.classifier](scaling.transform(vectors), labels)
