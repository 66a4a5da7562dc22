"""The transient and sustained components of each condition's responses."""

import numpy as np

from benchside.views import colours
from benchside.views.axes import axis_of
from benchside.views.panels import Lines, Panel, Series, label
from benchside.views.parts import Part


def components(part: Part) -> list[Panel]:
    return [*each_condition(part), _scree(part)]


def each_condition(part: Part) -> list[Lines]:
    rows, layout, panels = part.read(0, part.rows), part.layout, []
    x, x_label = axis_of(layout, "mean")
    for row, condition in enumerate(rows["condition"]):
        series = [Series("mean response", rows["mean"][row], colours.INK, "dashed")]
        for name, shade in (("transient", colours.colour(5)), ("sustained", colours.colour(0))):
            band = rows[f"{name}_low"][row], rows[f"{name}_high"][row]
            series.append(Series(name, rows[name][row], shade, "bold", band))
        resolved = rows["resolved"][row]
        doubt = "" if resolved else f" Do not rely on them, since {rows['reason'][row]}."
        panels.append(
            Lines(
                title=f"components of {condition}{'' if resolved else ': unresolved'}",
                caption=f"From {rows['trials'][row]} trials, with 95% bootstrap bands.{doubt}",
                x=x,
                x_label=x_label,
                y_label=label("vergence", layout.fields["mean"].unit),
                series=series,
            )
        )
    return panels


def _scree(part: Part) -> Lines:
    rows = part.table()
    curves = enumerate(zip(rows["condition"], rows["scree"], strict=True))
    return Lines(
        title="components: scree",
        x=np.arange(1, rows["scree"].shape[1] + 1),
        x_label="component",
        y_label=label("eigenvalue", part.layout.fields["scree"].unit),
        log_y=True,
        series=[Series(name, y, colours.colour(i), "dotted line") for i, (name, y) in curves],
    )
