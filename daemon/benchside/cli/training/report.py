"""The report of an evaluation: the ROC curve and every table."""

from datetime import date
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_curve

from benchside.cli.training import summary
from benchside.cli.training.evaluation import Evaluation
from benchside.report.document import Document, Section, Square, table
from benchside.report.writing import write_document
from benchside.streams import Array
from benchside.views import colours
from benchside.views.panels import Note, Panel, Series


def write_evaluation(evaluation: Evaluation, path: Path) -> None:
    labels = evaluation.dataset.labels
    caveat = (
        f"These figures hold for {labels.words.items} prepared and taken as these were. Expect "
        "less from another lab, preparation or microscope."
    )
    overall: list[Panel] = [
        Note(title=summary.DISCLAIMER, caption=caveat, level="warning"),
        _table(summary.measures(evaluation)),
    ]
    if "auc" in evaluation.estimates:
        overall.append(_roc(evaluation))
    details = [
        summary.confusion(evaluation),
        *summary.accuracy_by_column(evaluation),
        summary.reliability(evaluation),
        summary.mistakes(evaluation),
    ]
    sections = [Section("Summary", overall), Section("In detail", [*map(_table, details)])]
    if notes := evaluation.dataset.notes:
        sections.append(Section("Notes", [table("", [""], ([note] for note in notes))]))
    facts = [
        ("Method", evaluation.method),
        ("Data", summary.describe_items(evaluation)),
        ("Made", str(date.today())),
    ]
    write_document(Document(f"Evaluation on {labels.source.resolve().name}", facts, sections), path)


def _table(made: summary.Table) -> Panel:
    return table(*made, caption="" if made.rows else "None.")


def _roc(evaluation: Evaluation) -> Square:
    """A curve for the positive class or else for each, with a dot where its labels fall."""
    examples = evaluation.examples
    shown = np.unique(examples.labels) if evaluation.positive is None else [evaluation.positive]
    diagonal = np.array([0.0, 1.0])
    curves = [(diagonal, Series("", diagonal, colours.GREY, "dashed"))]
    for number, label in enumerate(shown):
        has, called = examples.labels == label, evaluation.predicted == label
        false_alarms, hits, _ = roc_curve(has, evaluation.probabilities[:, label])
        name = f"{examples.classes[label]}, AUC {np.trapezoid(hits, false_alarms):.3f}"
        shade = colours.colour(number)
        curves.append((false_alarms, Series(name, hits, shade, "bold")))
        dot = Series("", called[has].mean(keepdims=True), shade, "dots")
        curves.append((called[~has].mean(keepdims=True), dot))
    return Square(
        title="ROC curve",
        caption="The dot is where the model works: it always calls the most probable class.",
        x=_on_one_axis(curves),
        x_label="1 − specificity",
        y_label="sensitivity",
        series=[series for _, series in curves],
    )


def _on_one_axis(curves: list[tuple[Array, Series]]) -> Array:
    """Puts their x end to end, and makes each series NaN along those of the others."""
    x, before = np.concatenate([own for own, _ in curves]), 0
    for own, series in curves:
        after = len(x) - before - len(own)
        series.y = np.pad(series.y, (before, after), constant_values=np.nan)
        before += len(own)
    return x
