"""Maps: every way to colour one, and several side by side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchside.report.document import Montage, Shares, evenly, part_of, table
from benchside.report.plots import is_strip
from benchside.report.runs import Run
from benchside.streams import Block
from benchside.streams.wording import joined
from benchside.views import Part, colouring, colours, kinds, points, view
from benchside.views.panels import Lines, Note, Panel, Raster, Selection

MOST_MAPS = 24
MOST_COLOURINGS = 24
NUMBERED_APART = "Each map is clustered by itself, so a colour need not be one material in all."


@dataclass(frozen=True)
class Map:
    """One segment of points: a map, a series or a single spectrum."""

    run: Run
    source: str
    index: int
    called: str = ""

    @property
    def name(self) -> str:
        return self.called or self.run.segment_name(self.source, self.index)

    @property
    def part(self) -> Part:
        return self.run.parts(self.source)[self.index]

    @property
    def results(self) -> dict[str, Part]:
        return self.run.data.results(self.source, self.index)

    @property
    def clusters(self) -> str:
        """The last stage that gave its points cluster numbers, if any did."""
        names = [n for n, p in self.results.items() if colouring.cluster_choice(p.layout, {})]
        return names[-1] if names else ""

    def table(self) -> Block:
        """The small fields of the points and of their results, the last stage's prevailing."""
        parts = [part for part in self.results.values() if part.rows == self.part.rows]
        return Block({n: v for part in (self.part, *parts) for n, v in part.table().items()})

    def view(self, stream: str) -> list[Panel]:
        return view(self.run.data, stream, {"segment": str(self.index)})


def found(run: Run, source: str) -> list[Map]:
    parts = enumerate(run.parts(source))
    return [Map(run, source, i) for i, p in parts if p.rows and _has_points(p)]


def _has_points(part: Part) -> bool:
    return kinds.are_points(part.layout) and not part.layout.continuous


def middle(one: Map) -> dict[str, str]:
    """Selects the usable point nearest the middle, whose spectrum then stands for the map."""
    rows = one.table()
    if "masked" in rows:
        rows = rows.take(rows["masked"] == 0)
    if not rows.rows or not {"x", "y"} <= rows.keys():
        return {}
    x, y = rows["x"].astype(float), rows["y"].astype(float)
    row = np.argsort(np.hypot(x - np.median(x), y - np.median(y)))[0]
    return {"point": f"{x[row]},{y[row]}"}


def colourings(one: Map, selection: Selection, panels: list[Panel]) -> list[Panel]:
    """What the menus of the map among `panels` offer: each k, and each other colouring."""

    def variant(title: str, key: str, value: str) -> Raster:
        others = view(one.run.data, one.source, {**selection, key: value})
        raster = next(panel for panel in others if isinstance(panel, Raster))
        return small(raster, title)

    montages: list[Panel] = []
    has_spectra = kinds.has_spectra(one.part.layout)
    for raster in (panel for panel in panels if isinstance(panel, Raster)):
        menus = {choice.key: choice for choice in raster.choices}
        if colour := menus.get("colour"):
            k = f", k = {menus['k'].value}" if "k" in menus else ""
            raster.title += f": {colour.options[colour.value]}{k}"
            if has_spectra:
                raster.caption += " The ring marks the point whose spectrum is shown."
            if raster.y_label and is_strip(raster):
                raster.caption += " Not to scale."
        if "k" in menus and len(options := menus["k"].options) > 1:
            maps = [variant(f"k = {name}", "k", k) for k, name in options.items()]
            montages.append(side_by_side("Each number of clusters", maps))
        if colour:
            names = [pair for pair in colour.options.items() if pair[0] != colour.value]
            names = [(key, name) for key, name in names if not key.endswith("/masked")]
            names.sort(key=lambda pair: "component" not in pair[1])
            maps = [variant(name, "colour", key) for key, name in names[:MOST_COLOURINGS]]
            # A field that is the same everywhere, such as a flag never raised, makes no map.
            if maps := [m for m in maps if not m.scale or m.scale[0] < m.scale[1]]:
                montages.append(side_by_side("Components and other measures", maps))
    return montages


def small(raster: Raster, title: str) -> Raster:
    """For a montage, whose one legend cannot hold each map's counts."""
    legend = [(name.rsplit(" (", 1)[0], colour) for name, colour in raster.legend]
    raster = replace(raster, title=title, legend=legend, marker=None)
    if raster.scale:
        low, high, called = raster.scale
        raster.title = called if called.startswith(title) else f"{title}: {called}"
        raster.scale = low, high, ""
    return raster


def side_by_side(title: str, maps: Sequence[Raster], caption: str = "") -> Montage:
    columns = 2 if all(raster.size == "wide" for raster in maps) else 4
    return Montage(title=title, caption=caption, panels=maps, columns=columns)


def jung(one: Map) -> list[Panel]:
    if not kinds.has_spectra(one.part.layout) or not _has_points(one.part):
        return []
    # Imported here, since SciPy and Numba take longer to load than most reports take to make.
    from benchside.report import jung

    parts = {one.source: one.part, **one.results}
    *_, stream = (name for name, part in parts.items() if kinds.has_spectra(part.layout))
    if not {"x", "y"} <= one.part.layout.fields.keys():
        return [Note(title=jung.TITLE, caption="It needs a map with x and y.")]
    return jung.panels(stream, parts[stream], one.table())


def overview(maps: Sequence[Map], most: int) -> list[Panel]:
    """A table of them all and, for at most `most`, their clusters, shares and mean spectra."""
    if not maps:
        return []
    headings = ["input", "points", "masked", "spikes removed", "clusters", "their shares", "note"]
    panels: list[Panel] = [table("Each input", headings, map(_row, maps))]
    clustered = [one for one in maps if one.clusters]
    if shown := evenly(clustered, most):
        caption = f"{NUMBERED_APART} {part_of(len(shown), len(clustered))}"
        rasters = [small(p, m.name) for m in shown for p in m.view(m.source) if type(p) is Raster]
        rows = [(one.name, _sizes(one)) for one in shown]
        count = max(len(sizes.keys() - {"masked"}) for _, sizes in rows)
        shades = {f"cluster {i}": colours.colour(i) for i in range(count)}
        shades |= {"masked": colours.GREY} if any("masked" in sizes for _, sizes in rows) else {}
        panels.append(side_by_side("Clusters", rasters, caption))
        panels.append(Shares(title="Points in each cluster", rows=rows, colours=shades))
        means = [
            replace(panel, title=one.name)
            for one in shown
            for panel in one.view(one.clusters)
            if isinstance(panel, Lines) and panel.y_label.startswith("mean")
        ]
        if means:
            columns = 3 if len(means) > 4 else 2
            panels.append(Montage(title="Mean of each cluster", panels=means, columns=columns))
    singles = [one for one in maps if one.part.rows == 1 and kinds.has_spectra(one.part.layout)]
    if shown := evenly(singles, most):
        spectra = [points.spectrum(one.part, 0, one.name) for one in shown]
        caption = f"As recorded. {part_of(len(shown), len(singles))}"
        panels.append(Montage(title="Single spectra", caption=caption, panels=spectra, columns=3))
    return panels


def _sizes(one: Map) -> Counter[str]:
    labels, counts = np.unique(one.results[one.clusters].table()["label"], return_counts=True)
    names = [f"cluster {label}" if label >= 0 else "masked" for label in labels]
    return Counter(dict(zip(names, counts.tolist(), strict=True)))


def _row(one: Map) -> list[object]:
    rows = one.table()
    totals = [f"{rows[name].sum():,}" if name in rows else "" for name in ("masked", "spikes")]
    sizes = [n for name, n in _sizes(one).items() if name != "masked"] if one.clusters else []
    shares = "\N{NBSP}/\N{NBSP}".join(f"{size / sum(sizes):.0%}" for size in sizes)
    notes = (str(part.layout.attributes.get("note", "")) for part in one.results.values())
    note = joined(" ", *dict.fromkeys(notes))
    return [one.name, f"{one.part.rows:,}", *totals, len(sizes) or "", shares, note]
