"""Laying panels out as figures. Margins are fixed, which aligns them and halves the drawing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchside.report import plots
from benchside.report.document import Montage, Shares, Square
from benchside.report.plots import NAME_CHARACTERS, fitted
from benchside.views.panels import Lines, Raster

Drawable = Lines | Raster | Montage | Shares

STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "font.size": 8.5,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#6b7280",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    "axes.axisbelow": True,
    "grid.color": "#eceef1",
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.2,
    "svg.fonttype": "none",  # Text stays text, and the reader's fonts cover every script.
    "svg.hashsalt": "benchside",
}

# In inches.
HALF, WIDE = 5.0, 10.2
LEFT, BELOW, GAP = 0.68, 0.46, 0.18
TEXT_LINE, CHARACTER = 0.17, 0.07
COLOUR_BAR = 0.68
TALLEST = 2.6


def draw(panel: Drawable) -> Figure:
    """To be called, and the figure saved, with `STYLE` in force."""
    width = WIDE if panel.size == "wide" else HALF
    if isinstance(panel, Shares):
        return _shares(panel, width)
    if isinstance(panel, Montage):
        return _grid(panel.panels, panel.columns, width, shared=panel.shared)
    return _grid([replace(panel, title="")], 1, width, shared=False)


def _grid(panels: Sequence[Lines | Raster], columns: int, width: float, *, shared: bool) -> Figure:
    rasters = [panel for panel in panels if isinstance(panel, Raster)]
    # Maps of the same points need their coordinates only along the edge.
    alike = len(rasters) == len(panels) and len({raster.extent for raster in rasters}) == 1
    left = LEFT if any(panel.y_label or panel.x_label for panel in panels) else 0.02
    below = BELOW if any(panel.x_label for panel in panels) else 0.02
    bars = [COLOUR_BAR + (TEXT_LINE if r.scale[2] else 0) for r in rasters if r.scale]
    right, between = max([GAP, *bars]), 0 if alike or shared else left
    across = (width - left + between) / columns - right - between
    tall = max(_tall(panel, across) for panel in panels)
    titles = [fitted(panel.title, int((across + right) / CHARACTER), lines=2) for panel in panels]
    above = GAP + TEXT_LINE * max(len(title.splitlines()) for title in titles)
    pitch = above + tall + (0 if alike else below)
    height = -(-len(panels) // columns) * pitch + (below if alike else 0)

    names = [name for panel in panels for name in _legend_names(panel)]
    figure = _figure(width, height, names)
    entries: dict[str, Artist] = {}
    for number, (panel, title) in enumerate(zip(panels, titles, strict=True)):
        row, column = divmod(number, columns)
        x = left + column * (across + right + between)
        axes = _axes(figure, x, row * pitch + above, across, tall)
        if shared and number:
            axes.sharey(figure.axes[0])
        entries |= plots.plot(axes, panel)
        axes.set_title(title, y=1)
        if column and not between:
            axes.set_ylabel("")
            axes.tick_params(labelleft=False)
        if alike and number + columns < len(panels):
            axes.set_xlabel("")
            axes.tick_params(labelbottom=False)
    return _with_legend(figure, entries)


def _tall(panel: Lines | Raster, across: float) -> float:
    if isinstance(panel, Square):
        return across
    if isinstance(panel, Lines):
        return 0.7 if panel.short else min(2.3, across * 0.62)
    if plots.is_strip(panel):
        return 0.8
    left, right, top, bottom = panel.extent
    return min(TALLEST, across * abs((bottom - top) / (right - left)))


def _shares(panel: Shares, width: float) -> Figure:
    left = GAP + CHARACTER * min(NAME_CHARACTERS, max(len(name) for name, _ in panel.rows))
    tall = 0.3 * len(panel.rows)
    figure = _figure(width, tall + 0.3, list(panel.colours))
    axes = _axes(figure, left, 0.03, width - left - 0.25, tall)
    return _with_legend(figure, plots.shares(axes, panel))


def _axes(figure: Figure, left: float, top: float, across: float, tall: float) -> Axes:
    width, height = figure.get_size_inches()
    return figure.add_axes((left / width, 1 - (top + tall) / height, across / width, tall / height))


def _figure(width: float, height: float, names: Sequence[str]) -> Figure:
    """With room for a legend of `names` below the axes, where it hides no data."""
    rows = -(-len(set(names)) // _legend_columns(names, width))
    legend = rows * (TEXT_LINE + 0.02) + 0.1 if rows else 0
    return Figure((width, height + legend))


def _legend_names(panel: Lines | Raster) -> list[str]:
    if isinstance(panel, Raster):
        return [name for name, _ in panel.legend]
    return [series.name for series in panel.series if series.name]


def _legend_columns(names: Sequence[str], width: float) -> int:
    longest = min(NAME_CHARACTERS, max(map(len, names), default=0))
    return max(1, int(width / (0.85 * CHARACTER * longest + 0.36)))


def _with_legend(figure: Figure, entries: dict[str, Artist]) -> Figure:
    if entries:
        names = [fitted(name, NAME_CHARACTERS) for name in entries]
        columns = _legend_columns(names, figure.get_figwidth())
        legend = figure.legend(list(entries.values()), names, loc="lower center", ncols=columns)
        for line in legend.get_lines():
            line.set(alpha=1, linewidth=1.6)
    return figure
