"""A segment's constants: loadings, cluster means, the scree, and any others that are curves."""

import re

import numpy as np

from benchside.streams import Array, Layout
from benchside.views import colours
from benchside.views.axes import axis_of
from benchside.views.colouring import cluster_choice
from benchside.views.panels import Lines, Panel, Selection, Series, label
from benchside.views.parts import RunData

MOST_CURVES = 20


def constants(run: RunData, stream: str, index: int, selection: Selection) -> list[Panel]:
    layout = run.parts(stream)[index].layout
    before = run.input_of(stream, index)
    inherited = before.layout.constants if before else {}
    own = {name: c.value for name, c in layout.constants.items() if inherited.get(name) != c}
    clusters = cluster_choice(layout, selection)
    panels: list[Panel] = []
    for name, values in own.items():
        is_curves = values.ndim == 2 and values.dtype.kind == "f" and values.shape[1] > 1
        if not is_curves or axis_of(layout, name)[0].dtype == object:
            continue
        if not re.fullmatch(r"mean_k\d+", name):
            panels.append(_curves(layout, stream, name, values[:MOST_CURVES]))
        elif clusters and name == f"mean_k{clusters.value}":
            panels.append(_cluster_means(layout, stream, name))
    if "noise_variance" in own:
        panels.append(_scree(stream, own))
    if "silhouette" in own and len(own["silhouette"]) > 1:
        panels.append(_validity(stream, layout))
    return panels


def _curves(layout: Layout, stream: str, name: str, curves: Array) -> Lines:
    """One above the other, each scaled to its own height, since it is their shapes that tell."""
    names = layout.constants.get(next(iter(layout.constants[name].axes), ""))
    clear = layout.constants.get("above_noise")
    series = []
    for i, curve in enumerate(curves):
        called = str(names.value[i]) if names else str(i + 1)
        shade, height = colours.colour(i), np.ptp(np.nan_to_num(curve)) or 1
        if clear is not None and len(clear.value) > i and not clear.value[i]:
            called, shade = f"{called} (noise)", colours.GREY
        series.append(Series(called, curve / height - i, shade))
    x, x_label = axis_of(layout, name)
    return Lines(
        title=f"{stream}: {label(name)}",
        x=x,
        x_label=x_label,
        y_label="scaled, offset",
        series=series,
    )


def _cluster_means(layout: Layout, stream: str, name: str) -> Lines:
    means, (x, x_label) = layout.constants[name], axis_of(layout, name)
    return Lines(
        title=f"{stream}: mean of each cluster",
        x=x,
        x_label=x_label,
        y_label=label("mean", means.unit),
        series=[Series(f"cluster {i}", m, colours.colour(i)) for i, m in enumerate(means.value)],
    )


def _scree(stream: str, own: dict[str, Array]) -> Lines:
    variance = own["explained_variance"]
    return Lines(
        title=f"{stream}: scree",
        x=np.arange(1, len(variance) + 1),
        x_label="component",
        y_label="variance",
        log_y=True,
        series=[
            Series("explained", variance, colours.colour(0), "dotted line"),
            Series("noise alone", own["noise_variance"], colours.GREY, "dashed"),
        ],
    )


def _validity(stream: str, layout: Layout) -> Lines:
    names = [name for name in ("silhouette", "separation") if name in layout.constants]
    return Lines(
        title=f"{stream}: how well they separate",
        x=layout.constants["k"].value,
        x_label="clusters",
        y_label="score (higher is better)",
        series=[
            Series(name, layout.constants[name].value, colours.colour(i), "dotted line")
            for i, name in enumerate(names)
        ],
    )
