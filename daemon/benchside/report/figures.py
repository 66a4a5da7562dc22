"""Drawing panels with matplotlib."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter

from benchside.report.document import Montage, Shares
from benchside.views import colours
from benchside.views.panels import Lines, Raster

Drawable = Lines | Raster | Montage | Shares

INK = "#1c2330"
HALF_INCHES, WIDE_INCHES = 5.0, 10.2
MOST_VECTOR_POINTS = 40_000  # More are drawn as pixels, which take less room.
MOST_NAMED_MARKERS = 12
RAMP = LinearSegmentedColormap.from_list("ramp", colours.RAMP)
STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "font.size": 8.5,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#6b7280",
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "grid.color": "#eceef1",
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.2,
    "svg.fonttype": "none",  # Text stays text, and the reader's fonts cover every script.
    "svg.hashsalt": "benchside",
}
LINE_STYLES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 0.9},
    "thin": {"linewidth": 0.6, "alpha": 0.6},
    "bold": {"linewidth": 1.8},
    "dashed": {"linewidth": 1.1, "linestyle": "--"},
    "dots": {"linestyle": "", "marker": "o", "markersize": 3.5, "alpha": 0.8},
    "dotted line": {"linewidth": 1.1, "marker": "o", "markersize": 3.5},
}


def draw(panel: Drawable) -> Figure:
    """To be called, and the figure saved, with `STYLE` in force."""
    width = WIDE_INCHES if panel.size == "wide" else HALF_INCHES
    if isinstance(panel, Montage):
        return _montage(panel, width)
    figure = Figure((width, _height(panel, width)), layout="compressed")
    axes = figure.subplots()
    entries = _shares(axes, panel) if isinstance(panel, Shares) else _plot(axes, panel)
    _legend(figure, entries)
    return figure


def fitted(text: str, width: int, lines: int = 1) -> str:
    """Without control characters, which SVG cannot hold, and cut in the middle if it is long."""
    text, room = "".join(c if c.isprintable() else " " for c in text), width * lines
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[1 - room // 2 :]}"
    return textwrap.fill(text, width) if lines > 1 else text


def _height(panel: Lines | Raster | Shares, width: float) -> float:
    if isinstance(panel, Shares):
        return 0.9 + 0.27 * len(panel.rows)
    if isinstance(panel, Lines):
        return 1.3 if panel.short else min(3.1, 0.6 + width * 0.55)
    if not panel.y_label and panel.x_label:
        return 1.4
    left, right, top, bottom = panel.extent
    across = width - 0.6 * bool(panel.y_label) - 0.6 * bool(panel.scale)
    tall = across * abs((bottom - top) / (right - left))
    return max(0.5, min(tall, 3.4)) + 0.45 * bool(panel.x_label) + 0.3 * bool(panel.legend) + 0.1


def _montage(montage: Montage, width: float) -> Figure:
    panels, columns = montage.panels, montage.columns
    rows, cell = -(-len(panels) // columns), width / columns
    height = rows * (0.3 + max(_height(panel, cell) for panel in panels))
    figure = Figure((width, height), layout="compressed")
    entries: dict[str, Artist] = {}
    for number, panel in enumerate(panels, 1):
        first = figure.axes[0] if montage.shared and figure.axes else None
        axes = figure.add_subplot(rows, columns, number, sharey=first)
        entries |= _plot(axes, panel)
        axes.set_title(fitted(panel.title, int(cell * 13), lines=2))
        if (number - 1) % columns and (montage.shared or isinstance(panel, Raster)):
            axes.set_ylabel("")
    _legend(figure, entries)
    return figure


def _plot(axes: Axes, panel: Lines | Raster) -> dict[str, Artist]:
    """Returns the entries for the legend."""
    axes.set(xlabel=fitted(panel.x_label, 50), ylabel=fitted(panel.y_label, 40))
    return _lines(axes, panel) if isinstance(panel, Lines) else _raster(axes, panel)


def _lines(axes: Axes, panel: Lines) -> dict[str, Artist]:
    entries: dict[str, Artist] = {}
    if len(panel.x) * len(panel.series) > MOST_VECTOR_POINTS:
        axes.set_rasterization_zorder(2.1)
    for series in panel.series:
        colour = INK if series.colour == colours.INK else series.colour
        y = np.where(series.y > 0, series.y, np.nan) if panel.log_y else series.y
        style = LINE_STYLES["dots" if np.isfinite(y).sum() == 1 else series.style]
        [line] = axes.plot(panel.x, y, color=colour, **style)
        if series.band:
            axes.fill_between(panel.x, *series.band, color=colour, alpha=0.2, linewidth=0)
        if series.name:
            entries[series.name] = line
    if panel.log_y:
        axes.set_yscale("log")
        _plain_log_ticks(axes)
    if panel.y_range:
        axes.set_ylim(panel.y_range)
    if panel.shaded:
        axes.axvspan(*panel.shaded, color=colours.FAINT, linewidth=0)
    for x, text in panel.markers:
        axes.axvline(x, color=colours.GREY, linewidth=0.5, zorder=1)
        if len(panel.markers) <= MOST_NAMED_MARKERS:
            axes.annotate(f" {fitted(text, 20)}", (x, 1), xycoords=("data", "axes fraction"))
    if panel.x.dtype.kind in "iu":
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    if not any(series.style.startswith("dot") for series in panel.series):
        axes.margins(x=0)
    axes.grid()
    return entries


def _plain_log_ticks(axes: Axes) -> None:
    """The usual ones are mathtext, which is switched off so that users' text stays text."""
    low, high = axes.get_ylim()
    plain = FuncFormatter(lambda value, _: f"{value:g}")
    axes.yaxis.set_major_formatter(plain)
    axes.yaxis.set_minor_formatter(plain if high < 20 * low else NullFormatter())


def _raster(axes: Axes, panel: Raster) -> dict[str, Artist]:
    left, right, top, bottom = panel.extent
    is_strip = bool(panel.x_label and not panel.y_label)
    axes.imshow(
        panel.pixels,
        extent=(left, right, bottom, top),
        aspect="auto" if is_strip else "equal",
        interpolation="antialiased" if panel.is_photo else "none",
    )
    axes.spines[:].set_visible(True)
    if not panel.x_label:
        axes.set_xticks([])
    if not panel.y_label:
        axes.set_yticks([])
    if panel.marker:
        for colour, width in (("white", 3), (INK, 1.2)):
            axes.plot(*panel.marker, "o", color=colour, fillstyle="none", markeredgewidth=width)
    if panel.scale:
        low, high, called = panel.scale
        ramp = ScalarMappable(Normalize(low, high if high > low else low + 1), RAMP)
        bar = axes.figure.colorbar(ramp, ax=axes, label=fitted(called, 30, lines=2), pad=0.03)
        bar.locator = MaxNLocator(4)
    return {name: Patch(facecolor=colour, edgecolor="#c9cdd4") for name, colour in panel.legend}


def _shares(axes: Axes, panel: Shares) -> dict[str, Artist]:
    counts = np.array([[row.get(name, 0) for name in panel.colours] for _, row in panel.rows])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    starts, places = shares.cumsum(axis=1) - shares, np.arange(len(shares))
    for column, colour in enumerate(panel.colours.values()):
        bars = axes.barh(places, shares[:, column], 0.75, starts[:, column], color=colour)
        pairs = zip(counts[:, column], shares[:, column], strict=True)
        texts = [f"{count:,}" * int(share > 0.04) for count, share in pairs]
        axes.bar_label(bars, texts, label_type="center", color=_legible_on(colour))
    axes.set_yticks(places, [fitted(name, 44) for name, _ in panel.rows])
    axes.set(xlim=(0, 1), ylim=(len(places) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return {name: Patch(facecolor=colour) for name, colour in panel.colours.items()}


def _legible_on(colour: str) -> str:
    return INK if colours.rgba(colour)[:3] @ np.array([0.3, 0.6, 0.1]) > 130 else "white"


def _legend(figure: Figure, entries: dict[str, Artist]) -> None:
    """Below the axes, where it hides no data."""
    if not entries:
        return
    names: Sequence[str] = [fitted(name, 44) for name in entries]
    columns = max(1, int(figure.get_figwidth() * 16) // (max(map(len, names)) + 7))
    figure.set_figheight(figure.get_figheight() + 0.2 * ((len(names) - 1) // columns))
    figure.legend(list(entries.values()), names, loc="outside lower center", ncols=columns)
