"""What a report consists of: sections of the views' panels, and a few panels of its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from benchside.views.panels import Item, Lines, Panel, Raster, Size, Table

T = TypeVar("T")

MOST_MONTAGE_ROWS = 4
MOST_BARS = 40


@dataclass(kw_only=True)
class Montage(Panel):
    """Several plots as one figure. `shared` gives them the same vertical axis."""

    panels: Sequence[Lines | Raster]
    columns: int = 4
    shared: bool = False
    size: Size = "wide"

    def sheets(self) -> list["Montage"]:
        """In pieces that each fit a printed page."""
        pieces = _pieces(self.panels, self.columns * MOST_MONTAGE_ROWS)
        return [replace(self, panels=panels) for panels in pieces]


@dataclass(kw_only=True)
class Shares(Panel):
    """A bar for each of `rows`, divided among the categories that `colours` lists."""

    rows: Sequence[tuple[str, Mapping[str, int]]]
    colours: Mapping[str, str]
    size: Size = "wide"

    def sheets(self) -> list["Shares"]:
        return [replace(self, rows=rows) for rows in _pieces(self.rows, MOST_BARS)]


@dataclass(kw_only=True)
class Square(Lines):
    """Lines whose two axes are equally long, as those of a ROC curve are."""


@dataclass(kw_only=True)
class Listing(Panel):
    text: str
    size: Size = "wide"


@dataclass
class Section:
    """One at `level` 2 is a part of the section before it."""

    title: str
    panels: list[Panel] = field(default_factory=list)
    level: int = 1


@dataclass
class Document:
    title: str
    facts: list[tuple[str, str]]
    sections: list[Section]


def table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[object]], caption: str = ""
) -> Table:
    """Columns that are empty throughout are left out."""
    cells = [[str(cell) for cell in row] for row in rows]
    used = [i for i in range(len(headings)) if any(row[i] for row in cells)]
    return Table(
        title=title,
        caption=caption,
        size="wide",
        headings=[headings[i] for i in used],
        items=[Item([row[i] for i in used]) for row in cells],
    )


def evenly(things: Sequence[T], most: int) -> list[T]:
    """At most `most` of them, evenly from the first to the last."""
    picks = np.linspace(0, len(things) - 1, max(0, min(most, len(things)))).round()
    return [things[int(pick)] for pick in picks]


def _pieces(things: Sequence[T], size: int) -> list[Sequence[T]]:
    return [things[start : start + size] for start in range(0, len(things), size)]


def part_of(shown: int, count: int) -> str:
    """A sentence for a caption, if something was left out."""
    return f"{shown:,} of {count:,} are shown; --full shows all." if shown < count else ""
