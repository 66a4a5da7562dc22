"""An evaluation in words and tables, the same for the terminal and for the report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchside.cli.terminal import print_line, print_table
from benchside.cli.training.evaluation import MEASURES, Evaluation
from benchside.processing.classification.metrics import Estimate

DISCLAIMER = "For research only, not for diagnosis."
NOTES_IN_TERMINAL = 10


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


def with_interval(estimate: Estimate, measure: str = "accuracy") -> str:
    if measure == "auc":
        return "{:.3f} ({:.3f} to {:.3f})".format(*estimate)
    return "{:.1%} ({:.1%} to {:.1%})".format(*estimate)


def describe_items(evaluation: Evaluation) -> str:
    labels, count = evaluation.dataset.labels, len(evaluation.predicted)
    _, items, group = labels.words
    if not labels.patients_from:
        return (
            f"{count} {items}, of unknown {group}s. If some share a {group}, these figures are too "
            f"good: add a column called {group}."
        )
    return f"{count} {items} of {evaluation.n_patients} {group}s, going by {labels.patients_from}."


def _items(evaluation: Evaluation) -> str:
    return evaluation.dataset.labels.words.items


def measures(evaluation: Evaluation) -> Table:
    meanings = dict.fromkeys(MEASURES, "mean over the classes, each against the rest")
    if evaluation.positive is not None:
        name = evaluation.examples.classes[evaluation.positive]
        meanings["sensitivity"] = f"of the {name} {_items(evaluation)} were found"
        meanings["specificity"] = f"of the others were not called {name}"
        meanings["auc"] = "area under the ROC curve; chance is 0.5"
    commonest = np.bincount(evaluation.examples.labels).max() / len(evaluation.predicted)
    meanings["accuracy"] = f"always giving the commonest label scores {commonest:.1%}"
    rows = [
        (MEASURES[name], with_interval(estimate, name), meanings[name])
        for name, estimate in evaluation.estimates.items()
    ]
    unfamiliar = f"{evaluation.unfamiliar.mean():.1%}"
    rows.append(("Unfamiliar", unfamiliar, "flagged as unlike the training set; counted above"))
    return Table("Results", ("Measure", "Value (95% interval)", ""), rows)


def confusion(evaluation: Evaluation) -> Table:
    classes = evaluation.examples.classes
    rows = [(name, *counts) for name, counts in zip(classes, evaluation.confusion, strict=True)]
    return Table("Confusion matrix", ("Label", *(f"Called {name}" for name in classes)), rows)


def accuracy_by_column(evaluation: Evaluation) -> list[Table]:
    return [
        Table(
            f"Accuracy by {column}",
            (column, _items(evaluation).title(), "Accuracy (95% interval)"),
            [(v, m.sum(), with_interval(evaluation.accuracy_among(m))) for v, m in masks.items()],
        )
        for column, masks in evaluation.groups().items()
    ]


def reliability(evaluation: Evaluation) -> Table:
    """Whether labels given with 90% probability are right nine times in ten."""
    claimed = evaluation.probabilities.max(axis=1)
    names = ("under 70%", "70 to 90%", "90 to 99%", "over 99%")
    band = np.digitize(claimed, (0.7, 0.9, 0.99))
    rows = [
        (
            name,
            mask.sum(),
            f"{claimed[mask].mean():.1%}",
            with_interval(evaluation.accuracy_among(mask)),
        )
        for position, name in enumerate(names)
        if (mask := band == position).any()
    ]
    headings = ("Probability given", _items(evaluation).title(), "Mean", "Accuracy (95% interval)")
    return Table("Can the probabilities be believed?", headings, rows)


def mistakes(evaluation: Evaluation) -> Table:
    claimed, classes = evaluation.probabilities.max(axis=1), evaluation.examples.classes
    rows = [
        (
            evaluation.dataset.items[index].entry.name,
            classes[evaluation.examples.labels[index]],
            classes[evaluation.predicted[index]],
            f"{claimed[index]:.1%}",
            "unfamiliar" if evaluation.unfamiliar[index] else "",
        )
        for index in np.argsort(-claimed)
        if evaluation.predicted[index] != evaluation.examples.labels[index]
    ]
    return Table(
        "Mistakes, the most confident first", ("File", "Label", "Called", "Probability", ""), rows
    )


def print_summary(evaluation: Evaluation) -> None:
    print_line(evaluation.method)
    print_line(describe_items(evaluation))
    notes = evaluation.dataset.notes
    for note in notes[:NOTES_IN_TERMINAL]:
        print_line(note)
    if more := notes[NOTES_IN_TERMINAL:]:
        print_line(f"The report has {len(more)} more such notes.")
    for table in (measures(evaluation), confusion(evaluation), *accuracy_by_column(evaluation)):
        print_line()
        print_table(table.headings, table.rows)
    print_line()
    print_line(DISCLAIMER)
