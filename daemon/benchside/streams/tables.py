"""Tables as spreadsheets and scripts save them, in any locale."""

import csv
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from benchside.streams.block import Array
from benchside.streams.errors import BenchsideError
from benchside.streams.numerals import MISSING, NUMBER, decimal_mark, is_spreadsheet_error, number
from benchside.streams.text import NOT_DECODED, Text

MAX_TABLE_BYTES = 500 * 10**6
HEADER_WITHIN_LINES = 200
CELLS_THAT_SHOW_THE_MARK = 20_000
END = "\x1a"  # As DOS ends a file. Put after the last line, it shows a quote that was left open.


@dataclass(frozen=True)
class Table:
    """The rows are those below the line `header_line`."""

    text: Text
    separator: str
    header: list[str]
    header_line: int

    def column(self, heading: str, name_of: Callable[[str], str]) -> int:
        """The position of the one column whose heading has the same name."""
        names, name = list(map(name_of, self.header)), name_of(heading)
        if (count := names.count(name)) != 1:
            problem = f"{count} columns are" if count else "no column is"
            has = ", ".join(self.header)[:500]
            raise self.error(self.header_line, f'{problem} called "{name}". The header has: {has}.')
        return names.index(name)

    def rows(self, columns: Sequence[int] = ()) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row that is neither empty nor a comment."""
        for line, cells in self._rows():
            yield line, [_tidy(_cell(cells, at)) for at in columns or range(len(self.header))]

    def numbers(self, columns: Sequence[int], dtype: type = float) -> Array:
        """A row of numbers for each row, with NaN where a value is missing."""
        if not any(self._rows()):
            return np.empty((0, len(columns)), dtype)
        separator = self.separator.strip(" ") or None
        with np.errstate(over="ignore"):
            with suppress(ValueError):
                lines = self._plain_lines()
                return np.loadtxt(
                    lines, dtype, None, separator, usecols=columns, ndmin=2, quotechar='"'
                )
            return np.fromiter(self._values(columns), dtype).reshape(-1, len(columns))

    def value(self, line: int, column: int, cell: str) -> float:
        try:
            return math.nan if cell.casefold() in MISSING else number(cell, self._mark)
        except ValueError as error:
            heading = self.header[column]
            place = f'the column "{heading}"' if heading else f"column {column + 1}"
            raise self.error(line, f'"{cell[:40]}" in {place} {error}.') from None

    def line_of(self, row: int) -> int:
        return next(itertools.islice(self._rows(), row, None), (self.header_line,))[0]

    def titles(self) -> list[str]:
        """The lines above the rows."""
        return list(itertools.islice(self.text.lines(), self.header_line))

    def check_decoded(self, line: int, *cells: str) -> None:
        if NOT_DECODED in "".join(cells):
            raise self.error(line, 'the text is not UTF-8. Save the file as "CSV UTF-8".')

    def error(self, line: int, problem: str) -> BenchsideError:
        return self.text.error(line, problem)

    @cached_property
    def _mark(self) -> str:
        """The decimal mark, as the first telling number shows it or else the separator implies."""
        cells = itertools.chain(self.header, (cell for _, row in self._rows() for cell in row))
        marks = map(decimal_mark, itertools.islice(cells, CELLS_THAT_SHOW_THE_MARK))
        return next(filter(None, marks), "," if self.separator == ";" else ".")

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        width, line = len(self.header), self.header_line
        lines = itertools.chain(self.text.lines(self.header_line), [END])
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            for row in reader:
                cells = list(map(str.strip, row))
                start, line = line + 1, self.header_line + reader.line_num
                if line > start and cells[-1].endswith(END):
                    raise self.error(start, "a quote is left open.")
                if not any(cells) or cells == [END] or _is_comment(cells):
                    continue
                if any(cells[width:]):
                    raise self.error(
                        start,
                        f"{len(cells)} values, but the header has {width}. "
                        f"A value that holds a {self.separator!r} needs quotes around it.",
                    )
                yield start, cells[:width]
        except csv.Error as error:
            raise self.error(line + 1, f"{error}. Is a quote left open?") from None

    def _plain_lines(self) -> Iterator[str]:
        """For NumPy. Raises `ValueError` at a line that it would not read as `_values` does."""
        separator, width, has_commas = self.separator, len(self.header), self._mark == ","
        for line in self.text.lines(self.header_line):
            line = line.rstrip(f" \n{separator}")
            count = len(line.split()) if separator == " " else line.count(separator) + 1
            is_odd = count > width or line[:1] == "#" or ('"' in line and line.count('"') % 2)
            if is_odd or (has_commas and separator == ","):
                raise ValueError
            if line:
                yield line.replace(".", "?").replace(",", ".") if has_commas else line

    def _values(self, columns: Sequence[int]) -> Iterator[float]:
        for line, cells in self._rows():
            if len(columns) > 2 * len(cells) + 20:
                raise self.error(line, "too few values. Was the file cut short?")
            yield from (self.value(line, at, _cell(cells, at)) for at in columns)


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
        return [_tidy(cell.strip().strip('"')) for cell in cells]
    return []


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty ones at the end."""
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _top(text: Text) -> list[str]:
    return list(itertools.islice(text.lines(), HEADER_WITHIN_LINES))


def _cell(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell)


def _is_comment(cells: list[str]) -> bool:
    """Such as "##END=" or "# checked, fine", but not a row whose first cell is "#1" or "#REF!"."""
    if not cells[0].startswith("#") or any(map(NUMBER.fullmatch, cells[1:])):
        return False
    return cells[0][1:2] in "# " or not any(cells[1:])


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
