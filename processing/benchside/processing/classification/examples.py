"""Labelled items, and folds that keep each patient on one side."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from benchside.streams import Array, BenchsideError


@dataclass(frozen=True, eq=False)
class Examples:
    """An item, such as an image, is one or more vectors (its tiles) with one label."""

    items: Sequence[Array]  # each (tiles, features)
    labels: Array  # (items,): positions in `classes`
    patients: Array  # (items,): equal for items that must stay together
    classes: tuple[str, ...]

    def take(self, mask: Array) -> Self:
        items = list(itertools.compress(self.items, mask))
        return type(self)(items, self.labels[mask], self.patients[mask], self.classes)

    def rows(self) -> tuple[Array, Array]:
        """All tiles' vectors, and a label for each."""
        return np.concatenate(self.items, dtype=np.float64), self.for_each_tile(self.labels)

    def for_each_tile(self, values: Array) -> Array:
        return values.repeat([len(item) for item in self.items])

    def folds(self, count: int, seed: int = 0) -> list[Array]:
        """A mask of the held-out items for each of at most `count` folds.

        Patients are dealt out, largest first, each to the fold that has least of their classes.
        """
        _, patient = np.unique(self.patients, return_inverse=True)
        shares = np.zeros((patient.max() + 1, len(self.classes)))
        np.add.at(shares, (patient, self.labels), 1 / np.bincount(self.labels)[self.labels])
        shuffled = np.random.default_rng(seed).permutation(len(shares))
        load = np.zeros((count, len(self.classes)))
        fold_of = np.empty(len(shares), int)
        for one in shuffled[np.argsort(-shares[shuffled].sum(axis=1), kind="stable")]:
            fold_of[one] = np.lexsort((load.sum(axis=1), load @ shares[one]))[0]
            load[fold_of[one]] += shares[one]

        for name, spread in zip(self.classes, (load > 0).sum(axis=0), strict=True):
            if spread < 2:
                raise BenchsideError(
                    f'Too few patients or samples have the label "{name}" to train on some and '
                    "test on others. Add more, or join that class with another."
                )
        return [fold_of[patient] == fold for fold in np.unique(fold_of)]
