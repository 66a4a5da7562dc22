"""Tables as spreadsheets and scripts save them: CSV with commas, semicolons or tabs."""

import csv
import hashlib
import io
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchside.streams import Array, BenchsideError

SEPARATORS = ",;\t"
HEADER_WITHIN_LINES = 100
MISSING = frozenset({"", ".", "na", "n/a", "#n/a", "null", "none"})
NOT_DECODED = "\N{REPLACEMENT CHARACTER}"


@dataclass(frozen=True)
class Table:
    """`header` holds the headings as written, and `names` the same in the form they are sought."""

    path: Path
    sha256: str
    header: list[str]
    names: list[str]
    header_line: int
    separator: str
    body: str

    def column(self, name: str) -> int:
        """The position of the one column called `name`."""
        if (count := self.names.count(name)) != 1:
            problem = f"{count} columns are" if count else "no column is"
            raise self.error(
                self.header_line,
                f'{problem} called "{name}". The header has: {", ".join(self.header)}.',
            )
        return self.names.index(name)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty: its line in the file, and a stripped cell per heading."""
        for line, cells in self._rows():
            if NOT_DECODED in "".join(cells):
                raise self.error(line, 'the text is not UTF-8. Save the file as "CSV UTF-8".')
            yield line, cells

    def numbers(self, columns: Sequence[int]) -> Array:
        """A row of floats for each row, with NaN where a value is missing."""
        lines = self.body.rstrip("\n").split("\n")
        # The quick way reads only the columns asked for, so it would miss a row with too many.
        if lines[0] and self.body.count(self.separator) == len(lines) * (len(self.header) - 1):
            try:
                return np.loadtxt(
                    lines, delimiter=self.separator, usecols=columns, comments=None, ndmin=2
                )
            except ValueError:
                pass
        cells = np.array([cell for _, row in self._rows() for cell in row], object)
        cells = cells.reshape(-1, len(self.header))
        return np.column_stack([self._parse(cells[:, column], column) for column in columns])

    def line_of(self, row: int) -> int:
        return next(itertools.islice(self._rows(), row, None))[0]

    def error(self, line: int, problem: str) -> BenchsideError:
        return BenchsideError(f"{self.path.name}, line {line}: {problem}")

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self.header)
        reader = csv.reader(io.StringIO(self.body), delimiter=self.separator, skipinitialspace=True)
        try:
            for row in reader:
                line, cells = self.header_line + reader.line_num, list(map(str.strip, row))
                if any(cells[width:]):
                    raise self.error(
                        line,
                        f"{len(cells)} values, but the header has {width}. "
                        f"A value that holds a {self.separator!r} needs quotes around it.",
                    )
                if any(cells):
                    yield line, cells[:width] + [""] * (width - len(cells))
        except csv.Error as error:
            line = self.header_line + reader.line_num
            raise self.error(line, f"{error}. Is a quote left open above?") from None

    def _parse(self, cells: Array, column: int) -> Array:
        # Beside a decimal point, a comma would group thousands; such a cell is refused.
        comma = "," if "." in "".join(cells) else "."
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            try:
                values[row] = float(cell.replace(",", comma).replace("−", "-"))
            except ValueError:
                if cell.casefold() not in MISSING:
                    problem = f'"{cell[:40]}" in the column "{self.header[column]}" is no number.'
                    raise self.error(self.line_of(row), problem) from None
        return values


def read_table(
    path: Path, expected: Collection[str], name_of: Callable[[str], str] = str.casefold
) -> Table:
    """Reads the table whose header has most of the names `expected`, passing over titles above it.

    `name_of` turns a heading into the form in which `expected` is given.
    """
    data = path.read_bytes()
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace").read()
    lines = text.split("\n", HEADER_WITHIN_LINES)
    found, header, header_line, separator = 0, [], 0, ""
    top = enumerate(lines[:HEADER_WITHIN_LINES])
    for (number, line), candidate in itertools.product(top, SEPARATORS):
        cells = next(csv.reader([line.lstrip("#")[:50_000]], delimiter=candidate), [])
        cells = [cell.strip(' \t"') for cell in cells]
        if (count := len(set(map(name_of, cells)) & set(expected))) > found:
            found, header, header_line, separator = count, cells, number + 1, candidate
    if not found:
        raise BenchsideError(f"{path.name}: {_why_no_header(text, expected)}")
    names = list(map(name_of, header))
    body = "\n".join(lines[header_line:])
    sha256 = hashlib.sha256(data).hexdigest()
    return Table(path, sha256, header, names, header_line, separator, body)


def _why_no_header(text: str, expected: Collection[str]) -> str:
    if not text.strip():
        return "the file is empty."
    if "\0" in text:
        return 'this is not UTF-8 text. Save the table as "CSV UTF-8".'
    first = text.lstrip().partition("\n")[0][:80]
    return f"no header names the columns {', '.join(expected)}. The file begins: {first!r}."
