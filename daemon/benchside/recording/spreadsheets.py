"""CSV files that a spreadsheet opens as they are, and in which it finds no formula to run."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from benchside.streams.files import whole_file

# Apostrophes count too, so that the one that is added can be told from the user's own.
_FORMULA = re.compile(r"'*(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])")
_NUMBER = re.compile(r"-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def as_text(cell: str) -> str:
    """Puts an apostrophe before what would be a formula. A negative number is none."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def csv_cell(value: object) -> str:
    cell = as_text("" if value is None else str(value))
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def csv_line(values: Iterable[object]) -> str:
    return ",".join(map(csv_cell, values)) + "\r\n"


@contextmanager
def csv_file(path: Path, *, replace: bool = False) -> Iterator[TextIO]:
    # Excel needs the byte-order mark to read UTF-8.
    with (
        whole_file(path, replace=replace) as partial,
        partial.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        yield file


def write_csv(path: Path, rows: Iterable[Iterable[object]], *, replace: bool = False) -> None:
    """Rows of text and numbers, the headings first. None is an empty cell."""
    with csv_file(path, replace=replace) as file:
        file.writelines(map(csv_line, rows))
