"""The tables of Rathore et al. (2013), features against classifiers, on the user's images."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import asdict

import click

from benchside.cli.terminal import print_line, print_table
from benchside.cli.training.evaluation import MEASURES, Evaluation
from benchside.cli.training.images import feature_settings, read_images
from benchside.cli.training.labels import Labels
from benchside.cli.training.study import Study
from benchside.cli.training.summary import (
    DISCLAIMER,
    NOTES_IN_TERMINAL,
    describe_items,
    with_interval,
)
from benchside.processing.classification.recipe import ClassifierName, Recipe

FORESTS: tuple[ClassifierName, ...] = ("random-forest", "rotation-forest", "rotboost")
FOREST_RECIPES = [Recipe(name, pca) for name, pca in itertools.product(FORESTS, (False, True))]

RECIPES = {
    "wrl": FOREST_RECIPES,
    "cpa": FOREST_RECIPES,
    "wrl+cpa": FOREST_RECIPES,
    # The earlier methods that the paper compares with, each with its authors' classifiers.
    "glcm": [Recipe("lda"), Recipe("knn")],
    "fractal": [Recipe("lda"), Recipe("knn")],
    "shape": [Recipe("svm-polynomial")],
    "lbp": [Recipe("svm")],
    "graph": [Recipe("svm-linear")],
    "texture": [Recipe()],
}


def compare(
    labels: Labels, study: Study, blocks: int | None
) -> Iterator[tuple[str, Recipe, Evaluation]]:
    for features, recipes in RECIPES.items():
        dataset = read_images(labels, feature_settings(features, blocks))
        for recipe in recipes:
            yield features, recipe, study.cross_validate(dataset, recipe, calibrated=False)


def print_comparison(labels: Labels, study: Study, blocks: int | None, *, as_json: bool) -> None:
    results = list(compare(labels, study, blocks))
    if as_json:
        rows = [{"features": f, **asdict(recipe), **test.as_json()} for f, recipe, test in results]
        click.echo(json.dumps(rows, indent=2))
        return
    sentences = []
    for _, _, test in results:
        sentences += [describe_items(test), *test.dataset.notes[:NOTES_IN_TERMINAL]]
    for sentence in dict.fromkeys(sentences):
        print_line(sentence)
    print_table(
        ("Features", "Classifier", "Accuracy (95% interval)", "Sensitivity", "Specificity", "AUC"),
        [_row(*result) for result in results],
    )
    print_line(DISCLAIMER)


def _row(features: str, recipe: Recipe, test: Evaluation) -> tuple[object, ...]:
    accuracy, sensitivity, specificity, auc = (test.estimates[name] for name in MEASURES)
    shares = f"{sensitivity.value:.1%}", f"{specificity.value:.1%}", f"{auc.value:.3f}"
    return features, recipe, with_interval(accuracy), *shares
