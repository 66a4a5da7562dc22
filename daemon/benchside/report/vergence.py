"""What Semmlow and Yuan show beyond the views: the ensemble's spread, and subjects side by side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchside.report.document import Montage, table
from benchside.report.runs import Run
from benchside.streams.wording import counted, joined
from benchside.views import Part, colours
from benchside.views.axes import axis_of
from benchside.views.components import each_condition
from benchside.views.kinds import are_components
from benchside.views.panels import Lines, Note, Panel, Series, label

MEASURES = ("amplitude", "latency", "peak_velocity", "settling_time", "gain", "main_sequence")
CURVES = {
    "mean": ("Mean response", "vergence"),
    "transient": ("Transient component", "vergence"),
    "std": ("Spread of the clean trials", "standard deviation"),
    "scree": ("Scree", "eigenvalue"),
}

Ensemble = tuple[str, Part]
"""A result of `vergence_components`, with the name of its run if there are several."""


def extras(run: Run, stream: str) -> list[Panel]:
    ensembles = [("", part) for part in _results(run, stream)[-1:]]
    return [_curves(ensembles, "std"), _table(ensembles)] if ensembles else []


def compare(runs: Sequence[Run]) -> list[Panel]:
    ensembles: list[Ensemble] = []
    notes: list[Panel] = []
    for run in runs:
        stages = [n for n, stage in run.plan.stages.items() if stage.type == "vergence_components"]
        for stream in stages:
            name = f"{run.name}, {stream}" if len(stages) > 1 else run.name
            ensembles += [(name, part) for part in _results(run, stream)]
            reasons = (p.close.reason for p in run.parts(stream) if p.close and not p.rows)
            notes += [Note(title=name, caption=reason, level="warning") for reason in reasons]
            for origin in (run.plan.stages[stream].input, stream):
                notes += _caveats(run, origin, name)
    if not ensembles:
        return notes
    plots = []
    for name, part in ensembles:
        rows = part.table()
        each = zip(rows["condition"], rows["resolved"], each_condition(part), strict=True)
        for condition, resolved, lines in each:
            title = f"{name}: {condition}{'' if resolved else ' (unresolved)'}"
            plots.append(replace(lines, title=title))
    montage = Montage(
        title="Components",
        caption="With 95% bootstrap bands. Do not rely on those marked unresolved.",
        panels=plots,
        columns=min(3, max(2, len(plots))),
        shared=True,
    )
    return [*notes, montage, *(_curves(ensembles, name) for name in CURVES), _table(ensembles)]


def _caveats(run: Run, stream: str, title: str) -> list[Panel]:
    sentences = []
    for part in run.parts(stream):
        if "scaling" in part.layout.fields and "per response" in part.table()["scaling"].tolist():
            sentences.append("Each response is scaled to the step, so amplitude is not measured.")
        for condition, count in part.layout.attributes.get("too_few", {}).items():
            sentences.append(f"No components of {condition}: only {counted(count, 'clean trial')}.")
    return [Note(title=title, caption=text, level="warning") for text in dict.fromkeys(sentences)]


def _results(run: Run, stream: str) -> list[Part]:
    return [part for part in run.parts(stream) if part.rows and are_components(part.layout)]


def _curves(ensembles: Sequence[Ensemble], field: str) -> Lines:
    """One field of every condition of every ensemble. Shorter trials end early."""
    longest = max((part.layout for _, part in ensembles), key=lambda la: la.fields[field].shape)
    x, x_label = axis_of(longest, field)
    series: list[Series] = []
    for name, part in ensembles:
        rows = part.read(0, part.rows, ["condition", "resolved", field])
        for condition, resolved, y in zip(*rows.values(), strict=True):
            padded = np.pad(y, (0, len(x) - len(y)), constant_values=np.nan)
            curve = Series(joined(": ", name, condition), padded, colours.colour(len(series)))
            if field == "scree":
                curve.style = "dotted line"
            elif field == "transient" and not resolved:
                curve.name, curve.style = f"{curve.name} (unresolved)", "dashed"
            series.append(curve)
    title, y_label = CURVES[field]
    y_label, log_y = label(y_label, longest.fields[field].unit), field == "scree"
    return Lines(title=title, x=x, x_label=x_label, y_label=y_label, series=series, log_y=log_y)


def _table(ensembles: Sequence[Ensemble]) -> Panel:
    fields, rows = ensembles[0][1].layout.fields, []
    for name, part in ensembles:
        block = part.read(0, part.rows)
        for index in range(block.rows):
            row = {field: values[index] for field, values in block.items()}
            peak = np.abs(row["transient"]).argmax()
            low, high = sorted(abs(row[f"transient_{end}"][peak]) for end in ("low", "high"))
            band = f" ({low:.2f} to {high:.2f})" if np.isfinite(low) else ""
            height = f"{abs(row['transient'][peak]):.2f}{band}" if row["resolved"] else "unresolved"
            measures = [f"{row[n]:.3g}" if np.isfinite(row[n]) else "" for n in MEASURES]
            rows.append(
                [name, row["condition"], row["trials"], row["outliers"] or "", height, *measures]
            )
    headings = ["run", "condition", "clean trials", "outliers left out"]
    headings.append(label("transient peak", fields["mean"].unit))
    headings += [label(name, fields[name].unit) for name in MEASURES]
    caption = (
        "The peak has its 95% bootstrap band. From amplitude to gain, medians of clean trials."
    )
    return table("Measures", headings, rows, caption)
