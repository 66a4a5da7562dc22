"""How well predictions for held-out items agree with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from benchside.cli.training.dataset import Dataset
from benchside.cli.training.labels import commonest_spellings, plain
from benchside.processing.classification.examples import Examples
from benchside.processing.classification.metrics import Estimate, proportion, score
from benchside.streams import Array

MEASURES = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
}
MOST_GROUPS = 20
"""Unless asked for, a column with more values than this gets no table of accuracies."""


@dataclass(frozen=True)
class Evaluation:
    dataset: Dataset
    examples: Examples
    probabilities: Array
    unfamiliar: Array
    positive: int | None
    method: str  # a sentence on what was tested, and how
    columns: Sequence[str] = ()  # to give accuracy by; by default all that have few values

    @cached_property
    def predicted(self) -> Array:
        predicted: Array = self.probabilities.argmax(axis=1)
        return predicted

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        examples = self.examples
        return score(examples.labels, self.probabilities, examples.patients, self.positive)

    @property
    def n_patients(self) -> int | None:
        return len(set(self.examples.patients)) if self.dataset.labels.patients_from else None

    @property
    def confusion(self) -> Array:
        """Counts by label (rows) and prediction (columns)."""
        counts = np.zeros((len(self.examples.classes),) * 2, int)
        np.add.at(counts, (self.examples.labels, self.predicted), 1)
        return counts

    def accuracy_among(self, mask: Array) -> Estimate:
        patients = self.examples.patients
        return proportion(self.predicted == self.examples.labels, mask, patients).estimate(patients)

    def groups(self) -> dict[str, dict[str, Array]]:
        """For each other column of the labels, a mask of the items with each of its values."""
        groups = {}
        entries = [item.entry for item in self.dataset.items]
        for column in self.columns or entries[0].others:
            cells = [entry.others[column] for entry in entries]
            spelling = commonest_spellings(cells)
            values = np.array([spelling[cell] or "(empty)" for cell in cells])
            names = sorted(set(values.tolist()), key=plain)
            if self.columns or 1 < len(names) <= min(MOST_GROUPS, len(values) / 4):
                groups[column] = {name: values == name for name in names}
        return groups

    def as_json(self) -> dict[str, Any]:
        """Measures are fractions, and null where the labels lack the class that they need."""
        classes, words = self.examples.classes, self.dataset.labels.words

        def group(mask: Array) -> dict[str, Any]:
            accuracy, *interval = self.accuracy_among(mask)
            return {words.items: int(mask.sum()), "accuracy": accuracy, "interval": interval}

        return {
            **dict.fromkeys(MEASURES),
            **{name: estimate.value for name, estimate in self.estimates.items()},
            "intervals": {name: [low, high] for name, (_, low, high) in self.estimates.items()},
            "method": self.method,
            words.items: len(self.predicted),
            f"{words.group}s": self.n_patients,
            "classes": classes,
            "positive": None if self.positive is None else classes[self.positive],
            "confusion": self.confusion.tolist(),
            "unfamiliar": float(self.unfamiliar.mean()),
            "by": {
                column: {value: group(mask) for value, mask in masks.items()}
                for column, masks in self.groups().items()
            },
            "notes": self.dataset.notes,
        }
