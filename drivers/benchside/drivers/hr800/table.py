"""Plain CSV tables, with a spectrum in each row or in each column."""

import csv
import hashlib
import io
import re
from pathlib import Path

import numpy as np

from benchside.drivers.folder import Foreign, Unfinished
from benchside.drivers.hr800.header import TAKEN_NAMES, USUAL_COORDINATES, field_name, spectra_of
from benchside.drivers.tables import HEADER_WITHIN_LINES, Table
from benchside.streams import TEXT, Array, BenchsideError, Column, Segment

MAX_BYTES = 500 * 10**6
TOP_BYTES = 2**20
FEWEST_CHANNELS = 8
COORDINATES = {"x": "µm", "y": "µm", "z": "µm"}  # With their usual units.
AXIS_WORDS = re.compile(r"wave|shift|cm.{0,3}[1¹]|1/cm|\bnm\b|spectral.axis", re.IGNORECASE)
EYE_WORDS = re.compile(r"time|left|right", re.IGNORECASE)
NUMBER = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")
NO_NUMBER = re.compile(r"##+|#\w+[!?]|#DIV/0!|#?N/A|nan|-?inf(inity)?", re.IGNORECASE)
LAYOUTS = (
    'Put the spectral axis in the first row, or in a first column headed "Raman shift" or '
    '"wavelength".'
)


def holds_spectra(path: Path) -> bool:
    """Whether the table begins like one of spectra, and not like an eye recording or labels."""
    try:
        with path.open("rb") as file:
            _table(path, file.read(TOP_BYTES))
    except (OSError, BenchsideError):
        return False
    return True


def read_spectra(path: Path) -> tuple[Segment, str]:
    """The spectra, and a doubt about them if there is one."""
    if path.stat().st_size > MAX_BYTES:
        raise BenchsideError(f"{path.name} is over {MAX_BYTES / 1e6:.0f} MB. Split the table.")
    table = _table(path, path.read_bytes())
    rows = table.body.strip().split("\n")
    if not rows[0]:
        raise Unfinished(f"{path.name} ends before any spectrum. Was it cut short?")
    if rows[-1].count(table.separator) < min(rows[0].count(table.separator), len(table.header) - 1):
        last = table.header_line + table.body.rstrip().count("\n") + 1
        raise Unfinished(f"{table.error(last, 'too few values. Was the export cut short?')}")
    spectra = _in_rows(table) if _has_axis_on_top(table) else _in_columns(table)
    if gaps := np.count_nonzero(~np.isfinite(spectra["intensity"]).all(axis=1)):
        return spectra, f"{gaps} of its {spectra.rows} spectra have missing values"
    ended = table.body.endswith("\n")
    return spectra, "" if ended else "its last line has no end, so its last number may be cut short"


def _table(path: Path, data: bytes) -> Table:
    """The header is the first line of numbers if that is an axis, or else the line above it."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace").read()
    if not text.strip():
        raise Unfinished(f"{path.name} is empty. Export it again.")
    if "\0" in text:
        raise BenchsideError(f'{path.name} is not UTF-8 text. Save the table as "CSV UTF-8".')
    lines = text.split("\n", HEADER_WITHIN_LINES)
    first, separator = _first_numbers(path, lines[:HEADER_WITHIN_LINES])
    cells = _cells(lines[first], separator)
    header, header_line = cells, first + 1
    if not (AXIS_WORDS.search(cells[0]) or _is_axis(_numbers(cells))):
        header, header_line = _names_above(lines[:first], separator, len(cells))
        # An unnamed first column that starts at 0 or 1 is a clock, or counts the rows.
        could_be_axis = NUMBER.fullmatch(cells[0]) and _numbers(cells)[0] not in (0, 1)
        is_unnamed = header[0].casefold() in ("", "x") and not EYE_WORDS.search(" ".join(header))
        if not (AXIS_WORDS.search(header[0]) or (is_unnamed and could_be_axis)):
            raise Foreign(f"{path.name} is not a table of spectra. {LAYOUTS}")
    body, sha256 = "\n".join(lines[header_line:]), hashlib.sha256(data).hexdigest()
    return Table(path, sha256, header, header, header_line, separator, body)


def _names_above(lines: list[str], separator: str, width: int) -> tuple[list[str], int]:
    """The nearest line that could head so many columns, and the number of the last line to skip."""
    for number in range(len(lines), 0, -1):
        names = _cells(lines[number - 1], separator)
        if len(names) >= width and "=" not in names[0]:
            upper = _cells(lines[number - 2], separator) if number > 1 else []
            if (
                len(upper) == len(names)
                and AXIS_WORDS.search(upper[0])
                and not len(_numbers(names))
            ):
                names = [f"{upper[0]} {names[0]}", *upper[1:]]  # The lower line has the units.
            return names, number
    return [""] * width, len(lines)


def _first_numbers(path: Path, lines: list[str]) -> tuple[int, str]:
    """The first line that is mostly numbers, and its separator."""
    for index, line in enumerate(lines):
        # One comma before a semicolon is a decimal one. More have ended cells.
        marks = (m for m in "\t;" if m in line and line.partition(m)[0].count(",") < 2)
        separator = next(marks, ",")
        cells = [cell for cell in _cells(line, separator) if cell]
        count = len(_numbers(cells))
        if count >= FEWEST_CHANNELS or count > max(1, len(cells) / 2):
            return index, separator
    raise Foreign(f"{path.name} is not a table of spectra. {LAYOUTS}")


def _cells(line: str, separator: str) -> list[str]:
    try:
        [cells] = csv.reader([line.rstrip(f" {separator}")], delimiter=separator)
    except csv.Error:
        return []
    return [cell.strip(' "').replace("−", "-") for cell in cells]


def _numbers(cells: list[str]) -> Array:
    return np.array([float(cell.replace(",", ".")) for cell in cells if NUMBER.fullmatch(cell)])


def _is_damaged(cell: str, nearest: Array) -> bool:
    """Whether a cell at an end of the axis belongs to it. `nearest` are the values from there."""
    expected, step = 2 * nearest[0] - nearest[1], abs(nearest[1] - nearest[0])
    continues = (abs(_numbers(NUMBER.findall(cell)) - expected) < step / 2).any()
    is_mostly_digits = len(re.findall(r"\d", cell)) > max(len(re.findall(r"[^\d.,\s]", cell)), 1)
    # An axis that counts its channels may well follow a heading such as "T0".
    return bool(NO_NUMBER.fullmatch(cell) or is_mostly_digits or (continues and expected > 9))


def _is_axis(values: Array) -> bool:
    steps = np.diff(values)
    return len(values) >= FEWEST_CHANNELS and bool((steps > 0).all() or (steps < 0).all())


def _counts(values: Array) -> bool:
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def _has_axis_on_top(table: Table) -> bool:
    """Where both the top and the side could be the axis, the corner between them decides."""
    top, corner = _numbers(table.header), table.header[0]
    if not _is_axis(top):
        return False
    side = _numbers(
        [
            cells[0]
            for cells in csv.reader(table.body.split("\n"), delimiter=table.separator)
            if cells
        ]
    )
    if not _is_axis(side):
        return True
    if AXIS_WORDS.search(corner) or _counts(top) != _counts(side):
        return _counts(side)
    if corner or not table.header[1]:
        return True
    raise table.error(
        table.header_line,
        "either the first row or the first column could be the spectral axis. In the first cell, "
        'write what that column holds, such as "Raman shift" or "time".',
    )


def _in_rows(table: Table) -> Segment:
    channels = [i for i, cell in enumerate(table.header) if NUMBER.fullmatch(cell)]
    others = [i for i in range(len(table.header)) if i not in channels]
    axis = _numbers(table.header)
    ends = {channels[0] - 1: axis, channels[-1] + 1: axis[::-1]}
    for i in others:
        cell = table.header[i]
        is_gap = not cell and i > 1 and all(table.header[:i])
        if channels[0] < i < channels[-1] or (i in ends and (is_gap or _is_damaged(cell, ends[i]))):
            raise table.error(table.header_line, f'"{cell[:40]}" in the axis is no number.')
    headings = [table.header[i] for i in others]
    if not any(headings) and len(headings) < len(USUAL_COORDINATES):  # As LabSpec leaves them.
        headings = list(USUAL_COORDINATES[len(headings)])
    rows = [[cells[i] for i in others] for _, cells in table.rows()] if others else []
    about: dict[str, tuple[Column, Array]] = {}
    for place, (heading, cells) in enumerate(zip(headings, zip(*rows, strict=True), strict=True)):
        words, _, unit = heading.replace("[", "(").partition("(")
        name = field_name(words)
        if name in TAKEN_NAMES or name in about or AXIS_WORDS.search(heading):
            name = "name" if "name" not in about else f"column_{others[place] + 1}"
        if name in COORDINATES or all(map(NUMBER.fullmatch, cells)):
            unit = unit.rstrip(")] ") or COORDINATES.get(name, "")
            about[name] = Column("float64", unit=unit), table.numbers([others[place]])[:, 0]
        else:
            about[name] = Column(TEXT), np.array(cells)
    return spectra_of(table.numbers(channels), axis, _axis_unit(" ".join(headings)), about)


def _in_columns(table: Table) -> Segment:
    values = table.numbers(range(len(table.header))).T
    axis, names = values[0], table.header[1:]
    if not _is_axis(axis):
        signs = np.sign(np.diff(axis))
        turn = int(np.argmax(signs != signs[:1])) + 1 if len(axis) >= FEWEST_CHANNELS else 0
        raise table.error(
            table.line_of(turn),
            f"the first column is no spectral axis, which has {FEWEST_CHANNELS} or more values "
            f"that rise or fall throughout. {LAYOUTS}",
        )
    about = {"name": (Column(TEXT), np.array(names))} if len(names) > 1 and any(names) else {}
    return spectra_of(values[1:], axis, _axis_unit(table.header[0]), about)


def _axis_unit(heading: str) -> str:
    is_wavelength = re.search(r"wave.?length|\bnm\b", heading, re.IGNORECASE)
    return "nm" if is_wavelength and "cm" not in heading else "1/cm"
