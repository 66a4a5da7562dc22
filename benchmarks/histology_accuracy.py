"""Accuracy on EBHI when the held-out images are degraded and the training images are not.

    python -m benchmarks.histology_accuracy [METHOD...]

Folds and training are those of `benchside evaluate`. With `backbone` it takes far longer.
"""

import csv
import io
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from threadpoolctl import threadpool_limits

from benchside.cli.terminal import print_table
from benchside.processing.classification.examples import Examples
from benchside.processing.classification.recipe import Recipe
from benchside.processing.classification.training import predict, train
from benchside.processing.histology.features import FeatureSettings, extract_features
from benchside.streams import Array

EBHI = Path(__file__).resolve().parents[2] / "shared" / "data" / "histology" / "ebhi"
SEEDS = (0, 1, 2)

# The optical densities of haematoxylin, eosin and DAB, as in scikit-image's `rgb_from_hed`.
STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])


def compress(rgb: Array) -> Array:
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=75)
    return np.asarray(Image.open(file))


def blur(rgb: Array, sigma: float) -> Array:
    return np.asarray(Image.fromarray(rgb).filter(ImageFilter.GaussianBlur(sigma)))


def restain(rgb: Array, haematoxylin: float, eosin: float) -> Array:
    change = np.linalg.inv(STAINS) @ np.diag([haematoxylin, eosin, 1]) @ STAINS
    return as_bytes(256 * np.exp(np.log((rgb + 1.0) / 256) @ change) - 1)


def as_bytes(levels: Array) -> Array:
    return levels.round().clip(0, 255).astype(np.uint8)


CHANGES: dict[str, Callable[[Array], Array]] = {
    "none": lambda rgb: rgb,
    "JPEG quality 75": compress,
    "blur, sigma 0.5 px": partial(blur, sigma=0.5),
    "blur, sigma 1 px": partial(blur, sigma=1),
    "blur, sigma 1.5 px": partial(blur, sigma=1.5),
    "haematoxylin +20%, eosin -20%": partial(restain, haematoxylin=1.2, eosin=0.8),
    "haematoxylin -20%, eosin +20%": partial(restain, haematoxylin=0.8, eosin=1.2),
    "red +10%, blue -10%": lambda rgb: as_bytes(rgb * [1.1, 1, 0.9]),
}


def main(methods: list[str]) -> None:
    with (EBHI / "labels.csv").open(encoding="utf-8", newline="") as file:
        table = list(csv.DictReader(file))
    images = [np.asarray(Image.open(EBHI / row["file"])) for row in table]
    classes, labels = np.unique([row["label"] for row in table], return_inverse=True)
    patients = np.array([row["patient"] for row in table])
    settings = FeatureSettings.model_validate({"methods": methods})
    features = {
        name: np.array([extract_features(change(image), 255, settings).values for image in images])
        for name, change in CHANGES.items()
    }

    examples = Examples(list(features["none"]), labels, patients, tuple(classes))
    right, unfamiliar = np.zeros((2, len(CHANGES), len(SEEDS), len(labels)))
    for repeat, seed in enumerate(SEEDS):
        for fold in examples.folds(10, seed):
            model = train(examples.take(~fold), Recipe())
            for change, items in enumerate(features.values()):
                probabilities, unfamiliar[change, repeat, fold] = predict(model, items[fold])
                right[change, repeat, fold] = probabilities.argmax(axis=1) == labels[fold]

    accuracies = right.mean(axis=2)
    print_table(
        ("Change", "Accuracy", "Over fold seeds", "Points lost", "Unfamiliar"),
        [
            (
                name,
                f"{accuracy.mean():.1%}",
                f"{accuracy.min():.1%} to {accuracy.max():.1%}",
                f"{100 * (accuracies[0] - accuracy).mean():.1f}",
                f"{flags.mean():.0%}",
            )
            for name, accuracy, flags in zip(CHANGES, accuracies, unfamiliar, strict=True)
        ],
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or ["texture"])
