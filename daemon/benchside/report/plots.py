"""Drawing one panel on matplotlib's axes."""

import textwrap
from typing import Any, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter

from benchside.report.document import Shares
from benchside.views import colours
from benchside.views.panels import Lines, Raster

INK = "#1c2330"
MOST_VECTOR_POINTS = 20_000  # More are drawn as pixels, which take less room.
MOST_NAMED_MARKERS = 12
MOST_ASPECT = 25
NAME_CHARACTERS = 44
RAMP = LinearSegmentedColormap.from_list("ramp", colours.RAMP)
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
LINE_STYLES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1},
    "thin": {"linewidth": 0.6, "alpha": 0.6},
    "bold": {"linewidth": 1.8},
    "dashed": {"linewidth": 1.1, "linestyle": "--"},
    "dots": {"linestyle": "", "marker": "o", "markersize": 3.5, "alpha": 0.8},
    "dotted line": {"linewidth": 1.1, "marker": "o", "markersize": 3.5},
}


def fitted(text: str, width: int, lines: int = 1) -> str:
    """Without control characters, which SVG cannot hold, and cut in the middle if it is long."""
    text, room = "".join(c if c.isprintable() else " " for c in text), width * lines
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[1 - room // 2 :]}"
    return textwrap.fill(text, width) if lines > 1 else text


def plot(axes: Axes, panel: Lines | Raster) -> dict[str, Artist]:
    """Returns the entries for the legend."""
    axes.set(xlabel=fitted(panel.x_label, 50), ylabel=fitted(panel.y_label, 40))
    return _lines(axes, panel) if isinstance(panel, Lines) else _raster(axes, panel)


def is_strip(raster: Raster) -> bool:
    """Whether it has one coordinate, or is too thin to be seen in its true proportions."""
    left, right, top, bottom = raster.extent
    is_thin = not 1 / MOST_ASPECT < abs((bottom - top) / (right - left)) < MOST_ASPECT
    return bool(raster.x_label) and (is_thin or not raster.y_label)


def _lines(axes: Axes, panel: Lines) -> dict[str, Artist]:
    entries: dict[str, Artist] = {}
    is_dense = len(panel.x) * len(panel.series) > MOST_VECTOR_POINTS
    for series in panel.series:
        colour = INK if series.colour == colours.INK else series.colour
        y = np.where(series.y > 0, series.y, np.nan) if panel.log_y else series.y
        style = LINE_STYLES["dots" if np.isfinite(y).sum() == 1 else series.style]
        [line] = axes.plot(panel.x, y, color=colour, rasterized=is_dense, **style)
        if series.band:
            axes.fill_between(panel.x, *series.band, color=colour, alpha=0.2, linewidth=0)
        if series.name:
            entries[series.name] = line
    # A narrower range might hold fewer than two powers of ten, and reads well enough as it is.
    if panel.log_y and axes.dataLim.y1 > 100 * axes.dataLim.y0 > 0:
        _log_scale(axes)
    if panel.y_range:
        axes.set_ylim(panel.y_range)
    if panel.shaded:
        axes.axvspan(*panel.shaded, color=colours.FAINT, linewidth=0)
    for x, text in panel.markers:
        axes.axvline(x, color=colours.GREY, linewidth=0.5, zorder=1)
        if len(panel.markers) <= MOST_NAMED_MARKERS:
            axes.annotate(f" {fitted(text, 20)}", (x, 1), xycoords=("data", "axes fraction"))
    is_count = panel.x.dtype.kind in "iu"
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=is_count))
    if not any(series.style.startswith("dot") for series in panel.series):
        axes.margins(x=0)
    axes.grid()
    return entries


def _log_scale(axes: Axes) -> None:
    """The usual ticks are mathtext, which is switched off so that users' text stays text."""
    axes.set_yscale("log")
    power = FuncFormatter(lambda y, _: f"10{str(round(np.log10(y))).translate(SUPERSCRIPTS)}")
    axes.yaxis.set(major_formatter=power, minor_formatter=NullFormatter())


def _raster(axes: Axes, panel: Raster) -> dict[str, Artist]:
    left, right, top, bottom = panel.extent
    axes.imshow(
        panel.pixels,
        extent=(left, right, bottom, top),
        aspect="auto" if is_strip(panel) else "equal",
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
        _colour_bar(axes, *panel.scale)
    return {name: Patch(facecolor=colour, edgecolor="#c9cdd4") for name, colour in panel.legend}


def _colour_bar(axes: Axes, low: float, high: float, called: str) -> None:
    inch = 1 / (axes.get_position().width * cast(Figure, axes.figure).get_figwidth())
    beside = axes.inset_axes((1 + 0.06 * inch, 0, 0.1 * inch, 1))
    ramp = ScalarMappable(Normalize(low, high if high > low else low + 1), RAMP)
    bar = axes.figure.colorbar(ramp, beside, label=fitted(called, 44), ticks=MaxNLocator(4))
    bar.ax.tick_params(labelsize="small")


def shares(axes: Axes, panel: Shares) -> dict[str, Artist]:
    counts = np.array([[row.get(name, 0) for name in panel.colours] for _, row in panel.rows])
    parts = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    starts, places = parts.cumsum(axis=1) - parts, np.arange(len(parts))
    for column, colour in enumerate(panel.colours.values()):
        bars = axes.barh(places, parts[:, column], 0.75, starts[:, column], color=colour)
        pairs = zip(counts[:, column], parts[:, column], strict=True)
        texts = [f"{count:,}" if share > 0.04 else "" for count, share in pairs]
        axes.bar_label(bars, texts, label_type="center", color=_legible_on(colour))
    axes.set_yticks(places, [fitted(name, NAME_CHARACTERS) for name, _ in panel.rows])
    axes.set(xlim=(0, 1), ylim=(len(places) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return {name: Patch(facecolor=colour) for name, colour in panel.colours.items()}


def _legible_on(colour: str) -> str:
    return INK if colours.rgba(colour)[:3] @ np.array([0.3, 0.6, 0.1]) > 130 else "white"
