"""Finding the spectral axis of a table: along its top, or down its first column."""

import re
from dataclasses import replace

import numpy as np

from benchside.drivers.folder import Foreign, Unfinished
from benchside.streams import Array
from benchside.streams.numerals import NUMBER, number
from benchside.streams.table_start import (
    cells_of,
    table_of_numbers,
    trimmed,
    with_damaged_first_row,
)
from benchside.streams.tables import Table
from benchside.streams.text import Text

FEWEST_CHANNELS = 8
AXIS_WORDS = re.compile(r"wave|shift|cm.{0,3}[1¹]|1/cm|\bnm\b|spectral.axis", re.IGNORECASE)
EYE_WORDS = re.compile(r"time|left|right", re.IGNORECASE)
LAYOUTS = (
    'Put the spectral axis in the first row, or in a first column headed "Raman shift" or '
    '"wavelength".'
)


def table_of_spectra(text: Text) -> Table:
    """The header is the first line of numbers if that is an axis, or else the line above it."""
    if not any(map(str.strip, text.lines())):
        raise Unfinished(f"{text.name} is empty. Export it again.")
    if table := table_of_numbers(text):
        cells = trimmed(cells_of(next(text.lines(table.header_line)), table.separator)) or [""]
        if AXIS_WORDS.search(cells[0]) or is_axis(numbers_among(cells)):
            return replace(table, header=cells, header_line=table.header_line + 1)
        table = _with_names_above(with_damaged_first_row(table))
        # An unnamed first column that starts at 0 or 1 is a clock, or counts the rows.
        could_be_axis = NUMBER.fullmatch(cells[0]) and number(cells[0]) not in (0, 1)
        first, names = table.header[0], " ".join(table.header)
        is_unnamed = first.casefold() in ("", "x") and not EYE_WORDS.search(names)
        if AXIS_WORDS.search(first) or (is_unnamed and could_be_axis):
            return table
    raise Foreign(f"{text.name} is not a table of spectra. {LAYOUTS}")


def _with_names_above(table: Table) -> Table:
    """They are in the nearest line that could head so many columns."""
    lines = [trimmed(cells_of(line, table.separator)) for line in table.titles()]
    for at, names in reversed(list(enumerate(lines))):
        if len(names) >= len(table.header) and "=" not in names[0]:
            upper = lines[at - 1] if at else []
            is_units = len(upper) == len(names) and not len(numbers_among(names))
            if is_units and AXIS_WORDS.search(upper[0]):
                names = [f"{upper[0]} {names[0]}", *upper[1:]]
            return replace(table, header=names, header_line=at + 1)
    return table


def is_axis(values: Array) -> bool:
    is_ordered = (values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all()
    return len(values) >= FEWEST_CHANNELS and bool(is_ordered and np.isfinite(values).all())


def _is_numbering(values: Array) -> bool:
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def has_axis_on_top(table: Table) -> bool:
    """Where both the top and the side could be the axis, the corner between them decides."""
    top, corner = numbers_among(table.header), table.header[0]
    if not is_axis(top):
        return False
    lines = table.text.lines(table.header_line)
    side = numbers_among(
        [cell for line in lines for cell in cells_of(line[:80], table.separator)[:1]]
    )
    if not is_axis(side):
        return True
    if AXIS_WORDS.search(corner) or _is_numbering(top) != _is_numbering(side):
        return _is_numbering(side)
    if corner or not table.header[1]:
        return True
    raise table.error(
        table.header_line,
        "either the first row or the first column could be the spectral axis. In the first cell, "
        'write what that column holds, such as "Raman shift" or "time".',
    )


def numbers_among(cells: list[str]) -> Array:
    return np.array([number(cell) for cell in cells if NUMBER.fullmatch(cell)])
