"""Images: one with what the stages made of it, and a gallery with labels and flags."""

from typing import Any

import numpy as np

from benchside.streams import TEXT
from benchside.streams.wording import counted, joined
from benchside.views import colours, tables
from benchside.views.panels import (
    Choice,
    Decision,
    Gallery,
    Item,
    Panel,
    Raster,
    Selection,
    Table,
    chosen,
    label,
)
from benchside.views.parts import RunData
from benchside.views.shots import Shot, Shots

PAGE = 24
STAINS = {"white": "#f4f1f4", "pink": "#e79ac4", "purple": "#4b2a7b"}


def view(run: RunData, stream: str, selection: Selection) -> list[Panel]:
    shots = Shots(run, stream)
    count = len(shots)
    picked = shots[chosen(selection, "image", count, count - 1)]
    last = chosen(selection, "page", count, count - 1)
    page = [shots[number] for number in range(last, max(-1, last - PAGE), -1)]
    gallery = Gallery(title=f"{stream}: {counted(count, 'image')}", size="double", items=[])
    for shot in page:
        shown = item(shot)
        shown.selected = shot.number == picked.number
        shown.select = ("image", "" if shot.number == count - 1 else str(shot.number))
        gallery.items.append(shown)
    if count > PAGE:
        gallery.choices.append(_page_choice(count, selection))

    panels = one(picked)
    if run.live:
        panels[0].decision = _decision(shots, picked)
    # A camera whose size keeps changing makes many segments, and each would keep its pictures.
    for part in set(run.parts(stream)) - {shot.part for shot in (picked, *page)}:
        part.forget()
    return [*panels, gallery]


def item(shot: Shot) -> Item:
    cells = [shot.verdict, ", ".join(shot.further_flags), shot.file]
    return Item(cells, shot.thumbnail(), flagged=bool(shot.flags))


def one(shot: Shot) -> list[Panel]:
    """The picture first, then its stains, its probabilities and its measures."""
    height, width = shot.part.layout.fields[shot.part.layout.signal].shape[:2]
    size_um = float(shot.values.get("pixel_size_um", np.nan))
    unit, size = ("µm", size_um) if size_um > 0 else ("pixels", 1)
    frame: dict[str, Any] = {
        "extent": (0, width * size, 0, height * size),
        "x_label": label("x", unit),
        "y_label": label("y", unit),
    }
    title, caption = joined(": ", shot.file, shot.verdict), " ".join(shot.reasons)
    photo = Raster(
        title=title, caption=caption, pixels=shot.picture(), is_photo=True, size="large", **frame
    )
    return [photo, *_stains(shot, frame), *_probabilities(shot, frame), *_measures(shot)]


def _page_choice(count: int, selection: Selection) -> Choice:
    """A page is known by the number of its last image."""
    pages = {"": "the latest"}
    for first in range(0, count, PAGE):
        stop = min(first + PAGE, count)
        pages[str(stop - 1)] = f"{first + 1} to {stop}"
    return Choice("page", "Show", pages, selection.get("page", ""))


def _decision(shots: Shots, shot: Shot) -> Decision:
    """Offers the model's classes, and the labels that the operator has given so far."""
    labels = _classes(shot)
    if shots.decisions.rows:
        own = np.isin(shots.decisions["stream"], shots.streams)
        labels += shots.decisions["value"][own].tolist()
    offered = [name for name in dict.fromkeys(labels) if name]
    return Decision(shots.stream, shot.time, offered, shot.decision, free_text=True)


def _classes(shot: Shot) -> list[str]:
    for part in shot.results.values():
        if classes := part.layout.constants.get("classes"):
            return list(map(str, classes.value))
    return []


def _stains(shot: Shot, frame: dict[str, Any]) -> list[Panel]:
    stains = shot.result("stain_map")
    if stains is None or (stains < 0).any():
        return []
    legend = [
        (f"{name} {np.mean(stains == i):.0%}", shade)
        for i, (name, shade) in enumerate(STAINS.items())
    ]
    pixels = colours.by_category(stains, list(STAINS.values()))
    return [Raster(title="stain clusters", pixels=pixels, legend=legend, **frame)]


def _probabilities(shot: Shot, frame: dict[str, Any]) -> list[Panel]:
    """Always of the last class, if there are two, so that a colour keeps its meaning."""
    classes, tiles = _classes(shot), shot.result("probability_map")
    tiles = shot.result("probabilities") if tiles is None else tiles
    if tiles is None or shot.predicted not in classes:
        return []
    name = classes[-1] if len(classes) == 2 else shot.predicted
    chances = np.atleast_2d(tiles[..., classes.index(name)])
    whole = f"The image is one tile, with a probability of {chances.flat[0]:.2f}."
    return [
        Raster(
            title="probability map",
            caption=whole if chances.size == 1 else "",
            pixels=colours.by_value(chances, 0, 1),
            scale=(0, 1, f"probability of {name}"),
            **frame,
        )
    ]


def _measures(shot: Shot) -> list[Panel]:
    items = []
    for stage, part in shot.results.items():
        for name, column in part.layout.fields.items():
            if not column.shape and column.dtype != TEXT and name not in shot.part.layout.fields:
                value = tables.cell(name, column, part.table()[name][shot.row])
                items.append(Item([stage, label(name, column.unit), value]))
    if not items:
        return []
    return [Table(title="measures", headings=["stage", "measure", "value"], items=items)]
