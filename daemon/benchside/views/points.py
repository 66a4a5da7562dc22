"""Maps, series and single spectra: where the points were measured, and one point's spectrum."""

from typing import NamedTuple

import numpy as np

from benchside.streams import TEXT, Array
from benchside.views import colouring, colours, grid, tables
from benchside.views.axes import axis_of
from benchside.views.kinds import has_spectra
from benchside.views.panels import (
    Choice,
    Item,
    Lines,
    Panel,
    Raster,
    Selection,
    Series,
    Table,
    chosen_pair,
    label,
)
from benchside.views.parts import Part, RunData


class _Coordinate(NamedTuple):
    values: Array
    name: str = ""  # Empty for the second coordinate of a series, which is all zeros.
    unit: str = ""

    @property
    def label(self) -> str:
        return label(self.name, self.unit)

    def at(self, row: int) -> str:
        return f"{label(self.name)} = {self.values[row]:.6g} {self.unit}".rstrip()


class _Points:
    """A source's segment with what the stages made of it. `row` is the point to look at."""

    def __init__(self, run: RunData, stream: str, index: int, selection: Selection) -> None:
        self.source = source = run.parts(stream)[index]
        results = run.results(stream, index).items()
        self.results = {name: part for name, part in results if part.rows <= source.rows}
        parts = {stream: source, **self.results}.items()
        self.spectra = {name: part for name, part in parts if has_spectra(part.layout)}
        self.x, self.y = _coordinates(source)
        self.measured = self._measured_rows()
        self.row = self._chosen_row(selection)

    def _measured_rows(self) -> Array:
        # Points that were never measured may have any coordinates.
        measured = np.isfinite(self.x.values) & np.isfinite(self.y.values)
        for part in self.results.values():
            if "reason" in part.layout.fields:
                measured[: part.rows] &= part.table()["reason"] != "unmeasured"
        return np.flatnonzero(measured)

    def _chosen_row(self, selection: Selection) -> int:
        """The newest point that every stage has got to, unless one was clicked."""
        rows = self.measured
        if (at := chosen_pair(selection, "point")) and len(rows):
            down = self.y.values[rows] - at[1] if self.y.name else 0
            return int(rows[np.hypot(self.x.values[rows] - at[0], down).argmin()])
        reached = min((part.rows for part in self.spectra.values()), default=self.source.rows)
        return int(rows[rows < reached].max(initial=0))


def view(run: RunData, stream: str, index: int, selection: Selection) -> list[Panel]:
    points = _Points(run, stream, index, selection)
    source, is_single = points.source, points.source.rows == 1
    cleanest = next(reversed(points.spectra.values()), None)
    options = colouring.options(points.results, source, cleanest, selection)

    panels: list[Panel] = []
    key = selection.get("colour", "")
    if options and len(points.measured) > 1:
        key = key if key in options else next(iter(options))
        panels.append(_map(points, stream, options, key))
    where = ", ".join(axis.at(points.row) for axis in (points.x, points.y) if axis.name)
    for name, part in points.spectra.items():
        if points.row < part.rows:
            lines = spectrum(part, points.row, name if is_single else f"{name}: {where}")
            if part is cleanest and key == colouring.BAND and not is_single:
                lines.shaded, lines.drag_sets = colouring.band_of(part, selection), colouring.BAND
            panels.append(lines)
    if is_single and points.results:  # There is no map for the results to colour.
        items = [
            Item([label(found.called, found.unit), tables.text(found.values()[0])])
            for found in colouring.quantities(points.results, source)
        ]
        panels.append(Table(title="results", headings=["", "value"], items=items))
    return panels


def spectrum(part: Part, row: int, title: str) -> Lines:
    name, values = part.layout.signal, part.read(row, row + 1)
    axis, axis_label = axis_of(part.layout, name)
    flags = []
    if "reason" in values and values["reason"][0]:
        flags.append(f"Masked: {values['reason'][0]}.")
    if "spikes" in values and values["spikes"][0]:
        flags.append(f"Spikes removed: {values['spikes'][0]}.")
    return Lines(
        title=title,
        caption=" ".join(flags),
        x=axis,
        x_label=axis_label,
        y_label=label(name, part.layout.fields[name].unit),
        series=[Series("", values[name][0], colours.colour(0))],
    )


def _map(points: _Points, stream: str, options: dict[str, colouring.Option], key: str) -> Raster:
    source, rows, x, y = points.source, points.measured, points.x, points.y
    painted = options[key].work_out()
    shades = np.tile(colours.rgba(colours.FAINT), (source.rows, 1))
    shades[: len(painted.colours)] = painted.colours
    if len(painted.colours) < source.rows:
        painted.legend.append(("not analyzed yet", colours.FAINT))
    pixels, extent = grid.paint(x.values[rows], y.values[rows], shades[rows])
    left, right, top, bottom = extent
    is_strip = not y.name or right - left > 6 * (bottom - top)

    count = f"{len(rows):,} points" if source.close else f"{len(rows):,} points so far"
    if unmeasured := source.rows - len(rows):
        count += f", and {unmeasured:,} not measured"
    names = {value: option.called for value, option in options.items()}
    return Raster(
        title=str(source.layout.attributes.get("file", stream)),
        caption=f"{count}.",
        provisional=painted.provisional,
        size="wide" if is_strip else "large",
        choices=[Choice("colour", "Colour by", names, key), *painted.choices],
        pixels=pixels,
        extent=extent,
        x_label=x.label,
        y_label=y.label,
        legend=painted.legend,
        scale=painted.scale,
        marker=(float(x.values[points.row]), float(y.values[points.row])),
        click_sets="point",
    )


def _coordinates(source: Part) -> tuple[_Coordinate, _Coordinate]:
    """x and y. A series has one coordinate, or else its rows' numbers."""
    table, fields = source.table(), source.layout.fields

    def field(name: str) -> _Coordinate:
        return _Coordinate(table[name].astype(float), name, fields[name].unit)

    names = [n for n, c in fields.items() if not c.shape and c.dtype != TEXT and n != "time"]
    if {"x", "y"} <= set(names):
        return field("x"), field("y")
    along = field(names[0]) if names else _Coordinate(np.arange(1.0, source.rows + 1), "point")
    return along, _Coordinate(np.zeros(source.rows))
