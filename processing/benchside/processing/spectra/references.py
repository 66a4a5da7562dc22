"""Reference spectra: files of two columns, from LabSpec, a library or a spreadsheet."""

import csv
import hashlib
import math
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from benchside.processing.spectra.axis import (
    MIN_CHANNELS,
    RAMAN_SHIFT,
    Resampler,
    extent,
    raman_shift,
    within,
)
from benchside.streams import Array, BenchsideError, Constant

MAX_REFERENCES = 2000
MAX_BYTES = 10 * 2**20
SEPARATORS = "\t;, "
TWO_COLUMNS = "A reference is text with two columns of numbers: the axis, then the intensity."
NUMBERS = re.compile(r'[\s",;]*[-+.]?\d[-+.,\deE]*[\s",;]+[-+.]?\d[-+.,;"\s\deE]*$')
NO_AXIS_VALUE = re.compile(
    r'"?(|##+|#\w+[!?]|#DIV/0!|#?N/A|nan|-?inf(inity)?)"?[\t,;][\s"]*-?\d[-+.,\deE]*[\s",;]*$',
    re.IGNORECASE,
)
# As LabSpec's header or a column's heading says it. A line about the laser says nothing.
AXIS_IN_NM = re.compile(
    r"""^(\#AxisUnit\[1\]=\s*nm|\#(Range|Spectro\w*)\ \(nm\)|[\#\s"]*(wave\w*|lambda)?[\s_(\[/]*nm
    [)\]"]*[\t;,\ ]+"?[a-z])""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
AXIS_IN_SHIFTS = re.compile(r"cm-|cm\^|cm⁻|1/cm|raman.?shift|wavenumber", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Reference:
    """The unit of `axis` is empty unless the file states it."""

    file: str
    sha256: str
    axis: Constant
    intensity: Array

    def on(self, axis: Constant, laser_nm: float | None, min_share: float) -> Array:
        """The intensity on `axis`, and NaN where the file ends. It must cover `min_share` of it."""
        own = self.axis
        if (own.unit, axis.unit) == ("nm", RAMAN_SHIFT) and laser_nm:
            own = Constant(raman_shift(own.value, laser_nm), RAMAN_SHIFT)
        covered = within(axis.value, own.value)
        ranges = f"{self.file} runs from {extent(own)}, and the spectra from {extent(axis)}"
        if own.unit and axis.unit and own.unit != axis.unit:
            raise BenchsideError(f"{ranges}. Set `laser_nm` in the cleaning, to convert nm.")
        if covered.mean() < min_share or covered.sum() < MIN_CHANNELS:
            needed = "all" if min_share == 1 else f"{min_share:.0%}"
            raise BenchsideError(f"{ranges}. It must cover {needed} of their range: crop them.")
        values = np.full(len(covered), np.nan)
        values[covered] = Resampler(own.value, axis.value[covered]).transform(self.intensity)
        return values


def read_reference(path: Path) -> Reference:
    try:
        status = path.stat()
        return _read(path, status.st_size, status.st_mtime_ns)
    except OSError as error:
        raise BenchsideError(f"The reference {path} cannot be read: {error.strerror}.") from None


@lru_cache(MAX_REFERENCES)  # Each map and each draft asks anew, so only changed files are read.
def _read(path: Path, size: int, modified_ns: int) -> Reference:
    if size > MAX_BYTES:
        raise BenchsideError(f"{path.name} is over {MAX_BYTES // 2**20} MB. {TWO_COLUMNS}")
    return _parse(path.name, path.read_bytes())


def _parse(file: str, data: bytes) -> Reference:
    if b"\0" in data:
        raise BenchsideError(f"{file} is binary or UTF-16. Save it as plain text or CSV UTF-8.")
    lines = data.decode("utf-8-sig", errors="replace").replace("−", "-").splitlines()
    # The end of a file is past any header. The lines there show what separates the columns.
    ending = [line for line in lines if re.search(r"\d", line)][-20:]
    separator = max(SEPARATORS, key=lambda s: sum(bool(_pair(line, s)) for line in ending))
    pairs = [_pair(line, separator) for line in lines]
    first = next(
        (number for number, line in enumerate(lines) if NUMBERS.match(line[:100])), len(lines)
    )
    if first and _continues(lines[first - 1], [p for p in pairs[first:] if p], separator):
        first -= 1
    # With decimal points about, a comma would group thousands.
    has_points = any("." in line for line, pair in zip(lines, pairs, strict=True) if pair)
    for number, (line, pair) in enumerate(zip(lines[first:], pairs[first:], strict=True), first):
        is_comment = line.startswith("#") and not NO_AXIS_VALUE.match(line)
        is_blank = is_comment or not line.strip(SEPARATORS + '"')
        is_grouped = has_points and "," in "".join(_cells(line, separator))
        if not is_blank and (is_grouped or not pair):
            raise BenchsideError(f"{file}, line {number + 1}: {line[:60]!r}. {TWO_COLUMNS}")
    table = np.array([pair for pair in pairs[first:] if pair])
    if len(table) < MIN_CHANNELS:
        raise BenchsideError(f"{file} holds no single spectrum. {TWO_COLUMNS}")
    steps = np.diff(table[:, 0])
    if max((steps > 0).mean(), (steps < 0).mean()) < 0.9:
        raise BenchsideError(f"{file}: the first column neither rises nor falls. {TWO_COLUMNS}")
    header = "\n".join(lines[:first])
    unit = "nm" if AXIS_IN_NM.search(header) else RAMAN_SHIFT * bool(AXIS_IN_SHIFTS.search(header))
    digest = hashlib.sha256(data).hexdigest()
    return Reference(file, digest, Constant(table[:, 0], unit), table[:, 1])


def _continues(line: str, rows: list[tuple[float, float]], separator: str) -> bool:
    """Whether the line above `rows` is a damaged one of them, and no title or count of points."""
    if NO_AXIS_VALUE.match(line):
        return line != f"{separator}0"  # How pandas heads a series that has no name.
    cells = _cells(line, separator)
    if not cells or separator not in line or len(rows) < 2 or line.startswith("#"):
        return False
    step = rows[1][0] - rows[0][0] or math.inf
    for number in re.findall(r"-?\d+(?:[.,]\d+)?", cells[0]):
        if 0.5 < (rows[0][0] - float(number.replace(",", "."))) / step < 1.5:
            return True
    return len(cells) == 2 and all(re.match(r"[-+.]?\d", cell) for cell in cells)


def _cells(line: str, separator: str) -> list[str]:
    [row] = csv.reader([line[:1000]], delimiter=separator, skipinitialspace=True)
    return [cell for cell in row if cell.strip()]


def _pair(line: str, separator: str) -> tuple[float, float] | None:
    try:
        x, y = (float(cell.replace(",", ".")) for cell in _cells(line, separator))
    except ValueError:
        return None
    return (x, y) if math.isfinite(x + y) else None
