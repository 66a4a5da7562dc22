"""Saving and loading a classifier's model."""

import dataclasses
import json
from pathlib import Path
from typing import Any, get_args

from benchside.processing.classification.model import Model
from benchside.processing.classification.novelty import Novelty
from benchside.processing.classification.predictors import Predictor
from benchside.processing.classification.scaling import Scaling
from benchside.processing.store import Format

MODEL_FILE = Format(
    "model",
    1,
    (Model, Scaling, Novelty, *get_args(Predictor)),
    "Make one with: benchside train LABELS.csv -o {name}",
)


def save_model(model: Model, path: Path) -> None:
    MODEL_FILE.save(model, path)


def load_model(path: Path) -> Model:
    model: Model = MODEL_FILE.load(path)
    return dataclasses.replace(model, classes=tuple(model.classes))


def read_metadata(path: Path) -> dict[str, Any]:
    """A model's metadata, without its arrays. "features" holds its feature settings."""
    with MODEL_FILE.open(path) as file:
        metadata: dict[str, Any] = json.loads(file.attrs["metadata"])
        return metadata
