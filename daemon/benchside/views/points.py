"""Maps, series and single spectra: where the points were measured, and one point's spectrum."""

import numpy as np

from benchside.streams import TEXT, Array, Layout
from benchside.views import colouring, colours, grid, tables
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

MOST_CHANNELS = 16
"""A longer row is a curve, even if it has no axis."""


def are_points(layout: Layout) -> bool:
    return {"x", "y"} <= layout.fields.keys() - {layout.signal} or (
        has_spectra(layout) and not layout.continuous
    )


def has_spectra(layout: Layout) -> bool:
    """Whether a row of the signal is better seen as a curve than as so many channels."""
    column = layout.fields.get(layout.signal)
    if column is None or len(column.shape) != 1:
        return False
    axis = layout.constants.get(column.axes[0]) if column.axes else None
    return axis.value.dtype != object if axis else column.shape[0] > MOST_CHANNELS


def view(run: RunData, stream: str, index: int, selection: Selection) -> list[Panel]:
    source = run.parts(stream)[index]
    results = {n: p for n, p in run.results(stream, index).items() if p.rows <= source.rows}
    spectra = {n: p for n, p in {stream: source, **results}.items() if has_spectra(p.layout)}
    x, y, x_label, y_label = _coordinates(source)
    # Points that were never measured may have any coordinates.
    shown = np.isfinite(x) & np.isfinite(y)
    for part in results.values():
        if "reason" in part.layout.fields:
            shown[: part.rows] &= part.table()["reason"] != "unmeasured"
    rows = np.flatnonzero(shown)

    # The newest point that every stage has got to, unless one was clicked.
    finished = rows[rows < min((part.rows for part in spectra.values()), default=source.rows)]
    row = int(finished[-1]) if len(finished) else 0
    if (at := chosen_pair(selection, "point")) and len(rows):
        row = int(rows[np.hypot(x[rows] - at[0], (y[rows] - at[1]) * bool(y_label)).argmin()])
    where = ", ".join(_position(name, v[row]) for name, v in ((x_label, x), (y_label, y)) if name)

    panels: list[Panel] = []
    last = next(reversed(spectra.values()), None)
    options = colouring.options(results, source, last, selection)
    key = next((key for key, *_ in options if key == selection.get("colour")), None)
    if len(rows) > 1 and options:
        key, _, work_out = next(option for option in options if key in (None, option[0]))
        painted = work_out()
        shades = np.tile(colours.rgba(colours.FAINT), (source.rows, 1))
        shades[: len(painted.colours)] = painted.colours
        waiting = [("not analyzed yet", colours.FAINT)] * (len(painted.colours) < source.rows)
        pixels, extent = grid.paint(x[rows], y[rows], shades[rows])
        is_strip = not y_label or (extent[1] - extent[0]) > 6 * (extent[3] - extent[2])
        menu = Choice("colour", "Colour by", {key: name for key, name, _ in options}, key)
        unmeasured = f", and {source.rows - len(rows):,} not measured" * (len(rows) < source.rows)
        panels.append(
            Raster(
                title=str(source.layout.attributes.get("file", stream)),
                caption=f"{len(rows):,} points{' so far' * (source.close is None)}{unmeasured}.",
                provisional=painted.provisional,
                size="wide" if is_strip else "large",
                choices=[menu, *painted.choices],
                pixels=pixels,
                extent=extent,
                x_label=x_label,
                y_label=y_label,
                legend=painted.legend + waiting,
                scale=painted.scale,
                marker=(float(x[row]), float(y[row])),
                click_sets="point",
            )
        )
    for name, part in spectra.items():
        if row < part.rows:
            lines = spectrum(part, row, f"{name}: {where}" if source.rows > 1 else name)
            if part is last and key == colouring.BAND and source.rows > 1:
                lines.shaded, lines.drag_sets = colouring.band_of(part, selection), colouring.BAND
            panels.append(lines)
    if source.rows == 1 and results:  # There is no map for the results to colour.
        items = [
            Item([label(found.called, found.unit), tables.text(found.values()[0])])
            for found in colouring.quantities(results, source)
        ]
        panels.append(Table(title="results", headings=["", "value"], items=items))
    return panels


def spectrum(part: Part, row: int, title: str) -> Lines:
    name, values = part.layout.signal, part.read(row, row + 1)
    axis, axis_label = colouring.axis_of(part.layout, name)
    flags = (
        [f"Masked: {values['reason'][0]}."] if "reason" in values and values["reason"][0] else []
    )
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


def _position(axis_label: str, value: float) -> str:
    name, _, unit = axis_label.partition(" (")
    return f"{name} = {value:.6g} {unit.rstrip(')')}".rstrip()


def _coordinates(source: Part) -> tuple[Array, Array, str, str]:
    """x and y with their labels. A series has one coordinate, or else its rows' numbers."""
    table, fields = source.table(), source.layout.fields
    names = [n for n, c in fields.items() if not c.shape and c.dtype != TEXT and n != "time"]
    if {"x", "y"} <= set(names):
        labels = label("x", fields["x"].unit), label("y", fields["y"].unit)
        return table["x"].astype(float), table["y"].astype(float), *labels
    zeros = np.zeros(source.rows)
    if names:
        return table[names[0]].astype(float), zeros, label(names[0], fields[names[0]].unit), ""
    return np.arange(1.0, source.rows + 1), zeros, "point", ""
