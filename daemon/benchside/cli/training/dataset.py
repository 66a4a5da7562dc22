"""Labelled files with their vectors, whatever kind of data those came from."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from benchside.cli.training.labels import Entry, Labels, plain
from benchside.processing.classification.examples import Examples
from benchside.streams import Array, BenchsideError
from benchside.streams.errors import suggest


class Item(NamedTuple):
    entry: Entry
    digest: str  # of the image's or the spectrum's bytes
    vectors: Array  # (tiles, features)

    @property
    def patient(self) -> str:
        """Without a patient, each file is its own. Spreadsheets drop the zeros from "007"."""
        return plain(self.entry.patient).lstrip("0") if self.entry.patient else self.digest


@dataclass(frozen=True)
class Dataset:
    labels: Labels
    items: Sequence[Item]
    features: Mapping[str, Any]  # the settings that made the vectors, for a model to carry
    features_name: str
    notes: Sequence[str]

    def keep(self, items: Sequence[Item], *notes: str) -> Self:
        return dataclasses.replace(self, items=items, notes=[*self.notes, *notes])

    def without_copies(self) -> Self:
        """Each file once, since a copy in another fold would be recognized and not classified."""
        copies = defaultdict(list)
        for item in self.items:
            copies[item.digest].append(item)
        items, notes = [], []
        # In order of digest, so that no result depends on the order of the table's rows.
        for _, (first, *rest) in sorted(copies.items()):
            names = ", ".join(item.entry.name for item in rest)
            if any(item.entry.label != first.entry.label for item in rest):
                notes.append(
                    f"Left out: {first.entry.name}, {names} are equal, but not their labels."
                )
                continue
            items.append(first)
            if rest:
                notes.append(f"Left out: {names}, the same as {first.entry.name}.")
        return self.keep(items, *notes)

    def examples(self, classes: tuple[str, ...]) -> Examples:
        positions = {plain(name): position for position, name in enumerate(classes)}
        for entry, _, _ in self.items:
            if plain(entry.label) not in positions:
                raise BenchsideError(
                    f'{entry.name} has the label "{entry.label}", which the model does not know. '
                    + suggest(entry.label, classes)
                )
        labels = np.array([positions[plain(item.entry.label)] for item in self.items], int)
        given = {plain(entry.label) for entry in self.labels.entries}
        if lost := given - {plain(item.entry.label) for item in self.items}:
            problem = f'No usable {self.labels.words.item} has the label "{min(lost)}".'
            raise BenchsideError("\n".join([problem, *self.notes[:5]]))
        _, patients = np.unique([item.patient for item in self.items], return_inverse=True)
        return Examples([item.vectors for item in self.items], labels, patients, classes)
