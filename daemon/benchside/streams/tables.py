"""Tables as spreadsheets and scripts save them, in any locale."""

import csv
import itertools
import math
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchside.streams.block import Array
from benchside.streams.errors import BenchsideError
from benchside.streams.numerals import MISSING, NUMBER, decimal_mark, is_spreadsheet_error, number
from benchside.streams.text import NOT_DECODED, Text

MAX_TABLE_BYTES = 500 * 10**6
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
            wanted = (_cell(cells, at) for at in columns or range(len(self.header)))
            yield line, [unicodedata.normalize("NFC", cell) for cell in wanted]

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
                if not any(cells) or cells == [END] or self._is_comment(cells):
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

    def _is_comment(self, cells: list[str]) -> bool:
        """Such as "##END=" or "# checked, fine". Under a heading, "#1" may name a row."""
        if not cells[0].startswith("#") or is_spreadsheet_error(cells[0]):
            return False
        if not (any(self.header) and any(cells[1:])):
            return True
        return cells[0][1:2] in "# " and not any(map(NUMBER.fullmatch, cells[1:]))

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


def _cell(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""
