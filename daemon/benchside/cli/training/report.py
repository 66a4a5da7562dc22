"""The report: one HTML file with the ROC curve and every table, which needs no network."""

import base64
import io
import warnings
from collections.abc import Iterable
from datetime import date
from html import escape
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from benchside.cli.training import summary
from benchside.cli.training.evaluation import Evaluation
from benchside.streams.files import whole_file

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2330; max-width: 52rem; margin: 2rem auto;
  padding: 0 1rem }
h2 { font-size: 1.1rem; margin: 2rem 0 .4rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25rem 1.5rem .25rem 0; border-bottom: 1px solid #dde1e7 }
img { max-width: 100% }
.notice { background: #fff4d6; padding: .5rem .8rem; border-radius: 4px }
"""


def write_report(evaluation: Evaluation, path: Path) -> None:
    title = escape(f"Evaluation on {evaluation.dataset.labels.source.resolve().name}")
    sentences = (evaluation.method, summary.describe_items(evaluation), *evaluation.dataset.notes)
    items = evaluation.dataset.labels.words.items
    parts = [
        f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>{title}</title>',
        f"<style>{STYLE}</style>\n<h1>{title}</h1>",
        f'<p class="notice">{summary.DISCLAIMER} These figures hold for {items} prepared and '
        "taken as these were. Expect less from another lab, preparation or microscope.</p>",
        *(f"<p>{escape(sentence)}</p>" for sentence in sentences),
        _table(summary.measures(evaluation)),
        _roc_section(evaluation) if "auc" in evaluation.estimates else "",
        _table(summary.confusion(evaluation)),
        *map(_table, summary.accuracy_by_column(evaluation)),
        _table(summary.reliability(evaluation)),
        _table(summary.mistakes(evaluation)),
        f"<p>Made by Benchside on {date.today()}.</p>\n</html>\n",
    ]
    with whole_file(path, replace=True) as partial:
        partial.write_text("\n".join(parts), encoding="utf-8")


def draw_roc(evaluation: Evaluation) -> Figure:
    """A curve for the positive class or else for each, with a dot where its labels fall."""
    examples = evaluation.examples
    figure = Figure(figsize=(4.8, 4.8), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.75", linestyle="--", linewidth=1)
    curves, names = [], []
    shown = np.unique(examples.labels) if evaluation.positive is None else [evaluation.positive]
    for label in shown:
        has, called = examples.labels == label, evaluation.predicted == label
        false_alarms, hits, _ = roc_curve(has, evaluation.probabilities[:, label])
        [curve] = axes.plot(false_alarms, hits, linewidth=1.8)
        axes.plot(called[~has].mean(), called[has].mean(), "o", color=curve.get_color())
        curves.append(curve)
        names.append(f"{examples.classes[label]}, AUC {np.trapezoid(hits, false_alarms):.3f}")
    for text in axes.legend(curves, names, loc="lower right", frameon=False).get_texts():
        text.set_parse_math(False)
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.93")
    return figure


def _roc_section(evaluation: Evaluation) -> str:
    svg = io.BytesIO()
    # The browser draws the text, since it has fonts for labels in any script.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        draw_roc(evaluation).savefig(svg, format="svg")
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return (
        f'<h2>ROC curve</h2>\n<img alt="ROC curve" src="{source}">\n'
        "<p>The dot is where the model works: it always calls the most probable class.</p>"
    )


def _table(table: summary.Table) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(c))}</{tag}>" for c in cells) + "</tr>"

    rows = [row("th", table.headings), *(row("td", cells) for cells in table.rows)]
    body = "\n".join(["<table>", *rows, "</table>"]) if table.rows else "<p>None.</p>"
    return f"<h2>{escape(table.title)}</h2>\n{body}"
