"""Images: one with what the stages made of it, and a gallery with labels and flags."""

import bisect
import itertools
from typing import Any

import numpy as np
from PIL import Image

from benchside.streams import TEXT, Array, Block, Layout
from benchside.streams.operator import DECISIONS, decided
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
from benchside.views.parts import Part, RunData

PAGE = 24
PICTURE_SIDE = 900
THUMBNAIL_SIDE = 160
FLAGS = ("unfamiliar", "blank", "blurred", "clipped")
STAINS = {"white": "#f4f1f4", "pink": "#e79ac4", "purple": "#4b2a7b"}


def are_images(layout: Layout) -> bool:
    shape = layout.fields[layout.signal].shape if layout.signal else ()
    return len(shape) >= 2 and min(shape[:2]) >= 8 and shape[2:] in ((), (3,))


class _Shot:
    """One image. `values` holds its small fields and those of every stage that has got to it."""

    def __init__(self, run: RunData, stream: str, index: int, row: int) -> None:
        self.part, self.row = run.parts(stream)[index], row
        self.thumbnail, own = self.part.kept(("thumbnail", row), self._load_small)
        self.values: dict[str, Any] = dict(own)
        self.results = {n: p for n, p in run.results(stream, index).items() if row < p.rows}
        self.reasons = []
        for part in self.results.values():
            found = {name: values[row] for name, values in part.table().items()}
            self.reasons.append(found.get("reason", ""))
            self.values = found | self.values
        self.time = int(self.values.get("time", 0))
        self.corrected = decided(run.table(DECISIONS), stream, np.array([self.time]))[0]
        self.flags = [flag for flag in FLAGS if self.values.get(flag)]
        self.name = str(self.values.get("file", f"image {row + 1}"))

    @property
    def verdict(self) -> str:
        if self.corrected:
            return f"{self.corrected} (by the operator)"
        if not (name := self.values.get("label", "")):
            return ""
        # Rounding must not claim certainty.
        return (
            f"{name} {min(self.values['probability'], 0.99):.0%}"
            if "probability" in self.values
            else str(name)
        )

    def picture(self) -> Array:
        # Few are kept at this size, for the memory's sake.
        slot: dict[int, Array] = self.part.kept(("picture", self.row % 4), dict)
        if self.row not in slot:
            slot.clear()
            slot[self.row] = _shrunk(
                self.part, self.part.read(self.row, self.row + 1), PICTURE_SIDE
            )
        return slot[self.row]

    def result(self, name: str) -> tuple[Part, Array] | None:
        for part in self.results.values():
            if name in part.layout.fields:
                return part, part.read(self.row, self.row + 1, [name])[name][0]
        return None

    def _load_small(self) -> tuple[Array, dict[str, Any]]:
        block = self.part.read(self.row, self.row + 1)
        scalars = {name: values[0] for name, values in block.items() if values.ndim == 1}
        return _shrunk(self.part, block, THUMBNAIL_SIDE), scalars


def view(run: RunData, stream: str, selection: Selection) -> list[Panel]:
    parts = run.parts(stream)
    ends = list(itertools.accumulate(p.rows if are_images(p.layout) else 0 for p in parts))

    def shot(number: int) -> _Shot:
        index = bisect.bisect(ends, number)
        return _Shot(run, stream, index, number - (ends[index - 1] if index else 0))

    count = ends[-1]
    picked = chosen(selection, "image", count, count - 1)
    last = chosen(selection, "page", count, count - 1)
    numbers = range(last, max(-1, last - PAGE), -1)
    items = [
        Item(
            [s.verdict, ", ".join(s.flags), s.name],
            s.thumbnail,
            flagged=bool(s.flags),
            selected=number == picked,
            select=("image", "" if number == count - 1 else str(number)),
        )
        for number, s in zip(numbers, map(shot, numbers), strict=True)
    ]
    pages = {
        str(min(n + PAGE, count) - 1): f"{n + 1} to {min(n + PAGE, count)}"
        for n in range(0, count, PAGE)
    }
    paging = [Choice("page", "Show", {"": "the latest"} | pages, selection.get("page", ""))] * (
        count > PAGE
    )
    gallery = Gallery(title=f"{stream}: {count:,} images", size="wide", items=items, choices=paging)
    panels = _one(run, stream, shot(picked))
    # A camera whose size keeps changing makes many segments, and each would keep its pictures.
    shown = {bisect.bisect(ends, number) for number in (*numbers, picked)}
    for index, part in enumerate(parts[:-PAGE]):
        if index not in shown:
            part.forget()
    return [*panels, gallery]


def _one(run: RunData, stream: str, shot: _Shot) -> list[Panel]:
    height, width = shot.part.layout.fields[shot.part.layout.signal].shape[:2]
    size_um = float(shot.values.get("pixel_size_um", np.nan))
    unit, size = ("µm", size_um) if size_um > 0 else ("pixels", 1)
    frame: dict[str, Any] = {
        "extent": (0, width * size, 0, height * size),
        "x_label": label("x", unit),
        "y_label": label("y", unit),
    }
    classes = [
        str(c)
        for p in shot.results.values()
        if "classes" in p.layout.constants
        for c in p.layout.constants["classes"].value
    ]
    known = [*classes, *filter(None, run.table(DECISIONS).get("value", ()))]
    offered = [name for name in dict.fromkeys(known) if name not in ("accept", "reject")]
    panels: list[Panel] = [
        Raster(
            title=": ".join(filter(None, [shot.name, shot.verdict])),
            caption=" ".join(dict.fromkeys(filter(None, shot.reasons))),
            decision=Decision(stream, shot.time, offered, shot.corrected, True)
            if run.live
            else None,
            pixels=shot.picture(),
            is_photo=True,
            size="large",
            **frame,
        )
    ]
    if found := shot.result("stain_map"):
        stains = found[1].astype(int)
        shares = np.bincount(stains[stains >= 0], minlength=len(STAINS)) / stains.size
        legend = [
            (f"{n} {share:.0%}", c) for (n, c), share in zip(STAINS.items(), shares, strict=True)
        ]
        if shares.any():
            pixels = colours.by_category(stains, list(STAINS.values()))
            panels.append(Raster(title="stain clusters", pixels=pixels, legend=legend, **frame))
    if classes and shot.values.get("label"):
        tiles = shot.result("probability_map") or shot.result("probabilities")
        chances = (tiles[1] if tiles else np.full(len(classes), np.nan))[
            ..., classes.index(shot.values["label"])
        ]
        pixels = colours.by_value(np.atleast_2d(chances), 0, 1)
        whole = "The image is one tile, so it has one probability." * (chances.size == 1)
        scale = (0, 1, f"probability of {shot.values['label']}")
        panels.append(
            Raster(title="probability map", caption=whole, pixels=pixels, scale=scale, **frame)
        )
    measures = [
        Item([stage, label(name, column.unit), tables.cell(name, column, shot.values[name])])
        for stage, part in shot.results.items()
        for name, column in part.layout.fields.items()
        if not column.shape and column.dtype != TEXT and name not in shot.part.layout.fields
    ]
    if measures:
        panels.append(
            Table(title="measures", headings=["stage", "measure", "value"], items=measures)
        )
    return panels


def _shrunk(part: Part, block: Block, side: int) -> Array:
    """The block's first image in 8-bit RGB, within `side` pixels."""
    pixels = block[part.layout.signal][0]
    stride = max(1, max(pixels.shape[:2]) // (2 * side))
    pixels = pixels[::stride, ::stride]
    if pixels.dtype != np.uint8:
        low, high = colours.usual_range(pixels)
        if pixels.ndim == 3 and "full_scale" in block:
            low, high = 0, float(block["full_scale"][0])
        levels = np.nan_to_num((pixels.astype(np.float32) - low) * (255 / (high - low or 1)))
        pixels = levels.clip(0, 255).astype(np.uint8)
    image = Image.fromarray(np.ascontiguousarray(pixels)).convert("RGB")
    image.thumbnail((side, side))
    return np.asarray(image)
