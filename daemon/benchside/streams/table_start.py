"""Finding a table below its titles, and what separates its cells."""

import csv
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace

from benchside.streams.errors import BenchsideError
from benchside.streams.numerals import NUMBER, is_spreadsheet_error, number
from benchside.streams.tables import Table
from benchside.streams.text import Text

HEADER_WITHIN_LINES = 200


def table_with_headings(
    text: Text, expected: Collection[str], name_of: Callable[[str], str]
) -> Table:
    """Its header has most of the names `expected`, which `name_of` makes of headings."""
    top, found, table = _top(text), 0, None
    for (index, line), separator in itertools.product(enumerate(top), ",;\t"):
        cells = cells_of(line.lstrip("#")[:50_000], separator)
        if (count := len(set(map(name_of, cells)) & set(expected))) > found:
            found, table = count, Table(text, separator, cells, index + 1)
    if table:
        return table
    if not (first := "".join(top).lstrip().partition("\n")[0][:80]):
        raise BenchsideError(f"{text.name} is empty.")
    raise BenchsideError(
        f"{text.name}: no header names the columns {', '.join(expected)}. It begins: {first!r}."
    )


def table_of_numbers(text: Text) -> Table | None:
    """It has no headings, and starts at the first line that is mostly numbers."""
    top = _top(text)
    split = ((at, mark, cells_of(top[at], mark)) for at, mark in enumerate(map(_separator, top)))
    rows = list(itertools.islice((row for row in split if _is_numbers(row[2])), 5))
    if not rows:
        return None
    separators = [separator for _, separator, _ in rows]
    rows = [row for row in rows if row[1] == max(separators, key=separators.count)]
    first, separator, cells = rows[0]
    return Table(text, separator, [""] * len(trimmed(cells)), first)


def with_damaged_first_row(table: Table) -> Table:
    """Takes in the line above if it belongs to the rows, so that it is not lost as a title."""
    above = cells_of("".join(table.titles()[-1:]), table.separator)
    starts = [cells[0] for _, cells in itertools.islice(table.rows([0]), 2)]
    return replace(table, header_line=table.header_line - 1) if _continues(above, starts) else table


def cells_of(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True)
        return [unicodedata.normalize("NFC", cell.strip().strip('"')) for cell in cells]
    return []


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty ones at the end."""
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _top(text: Text) -> list[str]:
    return list(itertools.islice(text.lines(), HEADER_WITHIN_LINES))


def _separator(line: str) -> str:
    # One comma before a tab or a semicolon is a decimal one. More have ended cells.
    for mark in "\t;":
        if mark in line.rstrip() and line.partition(mark)[0].count(",") < 2:
            return mark
    words = line.split(maxsplit=2)[:2]
    return " " if len(words) == 2 and all(map(NUMBER.fullmatch, words)) else ","


def _is_numbers(cells: list[str]) -> bool:
    count = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
    return count >= 8 or count > max(1, sum(map(bool, cells)) / 2)


def _continues(cells: list[str], starts: list[str]) -> bool:
    """Whether the line above rows that begin with `starts` is a damaged one of them, or a title."""
    if len(cells) < 2 or cells == ["", "0"]:  # How pandas heads a series that has no name.
        return False
    if len(trimmed(cells)) == 2 and (not cells[0] or is_spreadsheet_error(cells[0])):
        return bool(NUMBER.fullmatch(cells[1]))
    if cells[0].startswith("#") or len(starts) < 2 or not all(map(NUMBER.fullmatch, starts)):
        return False
    first, second = map(number, starts)
    within = map(number, re.findall(r"(?<![\w^-])-?\d+(?:[.,]\d+)?(?!/)", cells[0]))
    if any(0.5 < (first - value) / (second - first or math.inf) < 1.5 for value in within):
        return True
    return len(cells) == 2 and all(re.match(r"[-+.]?\d", cell) for cell in cells)
