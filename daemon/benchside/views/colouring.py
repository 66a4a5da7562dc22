"""The ways in which a map can be coloured: by cluster, by component, by band or by any number."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from benchside.streams import TEXT, Array, Block, Layout
from benchside.views import colours
from benchside.views.axes import axis_of, usual_range
from benchside.views.panels import Choice, Selection, chosen_pair, label
from benchside.views.parts import SMALL_ROW_VALUES, Part

BAND = "band"


@dataclass
class Colouring:
    colours: Array
    provisional: bool
    legend: list[tuple[str, str]] = field(default_factory=list)
    scale: tuple[float, float, str] | None = None
    choices: list[Choice] = field(default_factory=list)


class Option(NamedTuple):
    called: str
    work_out: Callable[[], Colouring]


def cluster_choice(layout: Layout, selection: Selection) -> Choice | None:
    """The number of clusters, if the layout has labels for several."""
    counts = [found[1] for name in layout.fields if (found := re.fullmatch(r"label_k(\d+)", name))]
    if not counts:
        return None
    suggested = str(layout.attributes.get("suggested_k", counts[0]))
    options = {k: f"{k} (suggested)" if k == suggested else k for k in counts}
    k = selection.get("k", "")
    return Choice("k", "Clusters", options, k if k in counts else suggested)


def band_of(spectra: Part, selection: Selection) -> tuple[float, float]:
    """The chosen band, or else a narrow one around the highest peak of the first spectra."""

    def strongest() -> tuple[float, float]:
        axis, name = axis_of(spectra.layout, spectra.layout.signal)[0], spectra.layout.signal
        peak = int(np.nansum(spectra.read(0, 200, [name])[name], axis=0).argmax())
        ends = axis[[max(peak - 5, 0), min(peak + 5, len(axis) - 1)]]
        return float(ends.min()), float(ends.max())

    return chosen_pair(selection, BAND) or spectra.kept(("band", spectra.rows >= 200), strongest)


class Quantity(NamedTuple):
    """A number or a label that every point has: a field, or one entry of a short one."""

    key: str
    called: str
    part: Part
    field: str
    entry: int | None = None

    @property
    def unit(self) -> str:
        return self.part.layout.fields[self.field].unit

    def values(self) -> Array:
        values = self.part.table()[self.field]
        return values if self.entry is None else values[:, self.entry]


def quantities(results: dict[str, Part], source: Part) -> Iterator[Quantity]:
    """What the stages have found. With none, what the source itself has."""
    seen = {"time", "x", "y", "segment", *(source.layout.fields if results else ())}
    for stream, part in (results or {"": source}).items():
        for name, column in part.layout.fields.items():
            key = f"{stream}/{name}"
            if name == "label" and not column.shape and column.array_dtype.kind != "f":
                yield Quantity(key, stream or name, part, name)
            elif column.dtype == TEXT or re.search(r"_k\d+$", name):
                continue
            elif not column.shape and name not in seen:
                seen.add(name)
                yield Quantity(key, label(name), part, name)
            elif len(column.shape) == 1 and column.shape[0] <= SMALL_ROW_VALUES:
                of = stream if name == part.layout.signal else label(name)
                for i, tick in enumerate(axis_of(part.layout, name)[0]):
                    entry = tick if isinstance(tick, str) else f"component {i + 1}"
                    yield Quantity(f"{key}/{i}", f"{of} {entry}", part, name, i)


def options(
    results: dict[str, Part], source: Part, spectra: Part | None, selection: Selection
) -> dict[str, Option]:
    """By their value in the selection. The most telling come first: labels, a band, the rest."""
    labels, others = {}, {}
    if spectra:
        others[BAND] = Option("a band", partial(_band, spectra, selection))
    for found in quantities(results, source):
        if found.key.endswith("/label") and found.values().dtype.kind != "f":
            labels[found.key] = Option(found.called, partial(_labels, found.part, selection))
        else:
            others[found.key] = Option(found.called, partial(_numbers, found))
    return labels | others


def _labels(part: Part, selection: Selection) -> Colouring:
    choice = cluster_choice(part.layout, selection)
    labels = part.table()[f"label_k{choice.value}" if choice else "label"]
    values, indices, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if labels.dtype == object:
        classes = part.layout.constants.get("classes")
        order = list(dict.fromkeys([*(classes.value if classes else ()), *values]))
        shades = [colours.colour(order.index(v)) if v else colours.GREY for v in values]
        names = [value or "no label" for value in values]
    else:
        shades = [colours.colour(value) if value >= 0 else colours.GREY for value in values]
        names = [f"cluster {value}" if value >= 0 else "masked" for value in values]
    legend = [(f"{name} ({n:,})", s) for name, n, s in zip(names, counts, shades, strict=True)]
    painted = colours.by_category(indices, shades)
    return Colouring(painted, part.provisional, legend, choices=[choice] if choice else [])


def _numbers(quantity: Quantity) -> Colouring:
    return _scaled(quantity.values(), quantity.part, label(quantity.field, quantity.unit))


def _band(spectra: Part, selection: Selection) -> Colouring:
    name, (low, high) = spectra.layout.signal, band_of(spectra, selection)
    axis = axis_of(spectra.layout, name)[0]
    inside = (axis >= low) & (axis <= high)
    inside[np.abs(axis - (low + high) / 2).argmin()] = True
    means = spectra.reduced((low, high), [name], lambda b: Block(mean=b[name][:, inside].mean(1)))
    called = label(f"mean from {low:.5g} to {high:.5g}", spectra.layout.fields[name].unit)
    return _scaled(means["mean"], spectra, called)


def _scaled(values: Array, part: Part, called: str) -> Colouring:
    low, high = usual_range(values)
    masked = [("masked", colours.GREY)] if np.isnan(values.astype(float)).any() else []
    return Colouring(
        colours.by_value(values, low, high), part.provisional, masked, (low, high, called)
    )
