"""Panels: what a view consists of, with no word on how it is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from benchside.streams import Array
from benchside.streams.wording import with_unit

Selection: TypeAlias = Mapping[str, str]
"""What one viewer has chosen for one source, such as {"k": "3"}. It may hold anything."""

Size: TypeAlias = Literal["usual", "double", "large", "wide"]
"""One column; two columns; two columns and two rows; the whole width."""


def chosen(selection: Selection, key: str, count: int, default: int) -> int:
    """An index below `count`."""
    text = selection.get(key, "")
    return int(text) if text.isdecimal() and int(text) < count else default


def chosen_pair(selection: Selection, key: str) -> tuple[float, float] | None:
    try:
        first, second = map(float, selection.get(key, "").split(","))
    except ValueError:
        return None
    return first, second


def label(name: str, unit: str = "") -> str:
    return with_unit(name.replace("_", " "), unit)


class Choice(NamedTuple):
    """A menu that sets `key` in the selection. `options` map its values to what they are called."""

    key: str
    label: str
    options: dict[str, str]
    value: str


class Decision(NamedTuple):
    """Buttons that give the operator's last word on one row."""

    stream: str
    row_time: int
    values: Sequence[str]
    value: str
    free_text: bool = False


@dataclass(kw_only=True)
class Panel:
    title: str
    caption: str = ""
    provisional: bool = False
    size: Size = "usual"
    choices: list[Choice] = field(default_factory=list)
    decision: Decision | None = None


@dataclass(kw_only=True)
class Note(Panel):
    """Text alone: a `headline` to be read from across the room, and the caption."""

    headline: str = ""
    level: Literal["info", "warning", "error"] = "info"
    share: float | None = None  # Of a goal, for a progress bar.


@dataclass
class Series:
    """One with no name has no place in the legend."""

    name: str
    y: Array
    colour: str
    style: Literal["line", "thin", "bold", "dashed", "dots", "dotted line"] = "line"
    band: tuple[Array, Array] | None = None


@dataclass(kw_only=True)
class Lines(Panel):
    x: Array
    x_label: str
    y_label: str
    series: list[Series]
    y_range: tuple[float, float] | None = None
    log_y: bool = False
    short: bool = False
    markers: list[tuple[float, str]] = field(default_factory=list)
    shaded: tuple[float, float] | None = None
    drag_sets: str = ""  # The key that takes a range dragged out. Otherwise dragging zooms.


@dataclass(kw_only=True)
class Raster(Panel):
    """RGB or RGBA `pixels`, whose outer edges are at `extent`: left, right, top, bottom."""

    pixels: Array
    extent: tuple[float, float, float, float]
    x_label: str = ""
    y_label: str = ""  # Without one, it is a strip that has no second axis.
    legend: list[tuple[str, str]] = field(default_factory=list)  # Names and colours.
    scale: tuple[float, float, str] | None = None  # The ends and the label of the colour bar.
    is_photo: bool = False
    marker: tuple[float, float] | None = None
    click_sets: str = ""  # The key that takes the position clicked.


@dataclass
class Item:
    """A row of a table or a picture of a gallery. Clicking it sets `select` as key and value."""

    cells: Sequence[str]
    pixels: Array | None = None
    flagged: bool = False
    selected: bool = False
    select: tuple[str, str] | None = None
    decision: Decision | None = None


@dataclass(kw_only=True)
class Table(Panel):
    headings: Sequence[str]
    items: list[Item]


@dataclass(kw_only=True)
class Gallery(Panel):
    items: list[Item]
