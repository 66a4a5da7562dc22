"""Plain CSV tables, with a spectrum in each row or in each column."""

import re
from pathlib import Path

import numpy as np

from benchside.drivers.folder import Unfinished
from benchside.drivers.hr800.header import (
    TAKEN_NAMES,
    USUAL_COORDINATES,
    describe,
    field_name,
    is_picture,
    parse_header,
    spectra_of,
    unit_name,
)
from benchside.drivers.hr800.parser import NO_END, PICTURE
from benchside.drivers.hr800.table_axis import (
    AXIS_WORDS,
    FEWEST_CHANNELS,
    LAYOUTS,
    has_axis_on_top,
    is_axis,
    numbers_among,
    table_of_spectra,
)
from benchside.streams import TEXT, Array, BenchsideError, Block, Column, Segment
from benchside.streams.numerals import NUMBER, is_spreadsheet_error
from benchside.streams.table_start import (
    cells_of,
)
from benchside.streams.tables import MAX_TABLE_BYTES, Table
from benchside.streams.text import NOT_DECODED, Text

TOP_BYTES = 2**20
MAX_OTHER_COLUMNS = 200
COORDINATES = {"x": "µm", "y": "µm", "z": "µm"}  # With their usual units.


def holds_spectra(path: Path) -> bool:
    """Whether the table begins like one of spectra, and not like an eye recording or labels."""
    try:
        with path.open("rb") as file:
            table_of_spectra(Text(path.name, file.read(TOP_BYTES)))
    except (OSError, BenchsideError):
        return False
    return True


def read_spectra(path: Path, allow_pictures: bool) -> tuple[Segment, str]:
    """The spectra, and a doubt about them if there is one."""
    table = table_of_spectra(Text.read(path, MAX_TABLE_BYTES))
    has_end = _check_end(table)
    spectra = _in_rows(table) if has_axis_on_top(table) else _in_columns(table)
    spectra = _as_exported(spectra, table, allow_pictures)
    if gaps := np.count_nonzero(~np.isfinite(spectra["intensity"]).all(axis=1)):
        return spectra, f"{gaps} of its {spectra.rows} spectra have missing values"
    if any(NOT_DECODED in str(name) for name in spectra.block.get("name", ())):
        return spectra, 'accents in its names are lost. Save it as "CSV UTF-8"'
    return spectra, "" if has_end else NO_END


def _check_end(table: Table) -> bool:
    """Refuses a table that breaks off. Returns whether its last line has an end."""
    first = last = line = ""
    last_at = 0
    for at, line in enumerate(table.text.lines(table.header_line), table.header_line + 1):
        if line.strip(' \t\n,;"\x1a') and line[0] != "#":
            first, last, last_at = first or line, line, at
    if not first:
        raise Unfinished(f"{table.text.name} ends before any spectrum. Was it cut short?")
    first_width, last_width = (len(cells_of(row, table.separator)) for row in (first, last))
    if last_width < min(first_width, len(table.header)):
        raise Unfinished(f"{table.error(last_at, 'too few values. Was the export cut short?')}")
    return line.endswith("\n")


def _as_exported(spectra: Segment, table: Table, allow_pictures: bool) -> Segment:
    """What LabSpec exported and a spreadsheet saved again gets its header's names and units."""
    lines = (line for line in table.titles() if re.match(r'"?#.*=', line))
    header = parse_header("\t".join(cells_of(line, table.separator)) for line in lines)
    coordinates = [values for name, values in spectra.block.items() if name != "intensity"]
    is_unnamed = all(not cell or NUMBER.fullmatch(cell) for cell in table.header)
    fits = len(coordinates) < len(USUAL_COORDINATES) and (coordinates or spectra.rows == 1)
    if not (is_unnamed and fits and all(values.dtype == float for values in coordinates)):
        return spectra
    axis = spectra["spectral_axis"]
    if len(coordinates) == 1 and not allow_pictures and is_picture(header, axis, coordinates[0]):
        raise table.error(table.header_line, PICTURE)
    layout = describe(header, axis, len(coordinates))
    block = Block(dict(zip(layout.fields, [spectra["intensity"], *coordinates], strict=True)))
    return Segment(layout, block)


def _is_damaged(cell: str, nearest: Array) -> bool:
    """Whether a cell at an end of the axis belongs to it. `nearest` are the values from there."""
    expected, step = 2 * nearest[0] - nearest[1], abs(nearest[1] - nearest[0])
    continues = (
        abs(numbers_among(re.findall(r"-?\d+(?:[.,]\d+)?", cell)) - expected) < step / 2
    ).any()
    is_mostly_digits = len(re.findall(r"\d", cell)) > max(len(re.findall(r"[^\d.,\s]", cell)), 1)
    # An axis that counts its channels may well follow a heading such as "T0".
    return bool(is_spreadsheet_error(cell) or is_mostly_digits or (continues and expected > 9))


def _in_rows(table: Table) -> Segment:
    channels = [i for i, cell in enumerate(table.header) if NUMBER.fullmatch(cell)]
    others = [i for i, cell in enumerate(table.header) if not NUMBER.fullmatch(cell)]
    if len(others) > MAX_OTHER_COLUMNS:
        raise table.error(table.header_line, f"over {MAX_OTHER_COLUMNS} headings are not numbers.")
    axis = np.array([table.value(table.header_line, i, table.header[i]) for i in channels])
    ends = {channels[0] - 1: axis, channels[-1] + 1: axis[::-1]}
    for i in others:
        cell = table.header[i]
        is_gap = not cell and i > 1 and all(table.header[:i])
        if channels[0] < i < channels[-1] or (i in ends and (is_gap or _is_damaged(cell, ends[i]))):
            raise table.error(table.header_line, f'"{cell[:40]}" in the axis is no number.')
    headings = [table.header[i] for i in others]
    if not any(headings) and len(headings) < len(USUAL_COORDINATES):  # As LabSpec leaves them.
        headings = list(USUAL_COORDINATES[len(headings)])
    about: dict[str, tuple[Column, Array]] = {}
    rows = list(table.rows(others)) if others else []
    for place, heading in enumerate(headings):
        cells = [(line, row[place]) for line, row in rows]
        words, _, unit = heading.replace("[", "(").partition("(")
        name = field_name(words)
        if name in TAKEN_NAMES or name in about or AXIS_WORDS.search(heading):
            name = "name" if "name" not in about else f"column_{others[place] + 1}"
        if name in COORDINATES or all(NUMBER.fullmatch(cell) for _, cell in cells):
            unit = unit_name(unit.rstrip(")] ")) or COORDINATES.get(name, "")
            values = [table.value(line, others[place], cell) for line, cell in cells]
            about[name] = Column("float64", unit=unit), np.array(values)
        else:
            for line, cell in cells:
                table.check_decoded(line, cell)
            about[name] = Column(TEXT), np.array([cell for _, cell in cells], object)
    intensity = table.numbers(channels, np.float32)
    return spectra_of(intensity, axis, _axis_unit(" ".join(headings)), about)


def _in_columns(table: Table) -> Segment:
    values = table.numbers(range(len(table.header))).T
    axis, names = values[0], table.header[1:]
    if len(gaps := np.flatnonzero(~np.isfinite(axis))):
        raise table.error(table.line_of(gaps[0]), "a number of the spectral axis is missing.")
    if not is_axis(axis):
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
