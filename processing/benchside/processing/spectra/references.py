"""Reference spectra: files of two columns, from LabSpec, a library or a spreadsheet."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from benchside.processing.spectra.axis import (
    MIN_CHANNELS,
    RAMAN_SHIFT,
    Resampler,
    as_shifts,
    extent,
    within,
)
from benchside.streams import Array, BenchsideError, Constant
from benchside.streams.table_start import table_of_numbers, with_damaged_first_row
from benchside.streams.text import Text

MAX_REFERENCES = 2000
MAX_BYTES = 20 * 10**6
TWO_COLUMNS = "A reference is text with two columns of numbers: the axis, then the intensity."
# As LabSpec's header or a column's heading says it. A line about the laser says nothing.
AXIS_IN_NM = re.compile(
    r"""^(\#AxisUnit\[1\]=[\s,;]*nm|\#(Range|Spectro\w*)\ \(nm\)
    |[\#\s"]*(wave\w*|lambda)?[\s_(\[/]*nm[)\]"]*[\t;,\ ]+"?[a-z])""",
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
        own = as_shifts(self.axis, laser_nm) if axis.unit == RAMAN_SHIFT else self.axis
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
    text = Text.read(path, MAX_BYTES)
    no_spectrum = BenchsideError(f"{path.name} holds no single spectrum. {TWO_COLUMNS}")
    if not (table := table_of_numbers(text)):
        raise no_spectrum
    table = with_damaged_first_row(table)
    values = table.numbers(range(len(table.header)))
    values = values[:, ~np.isnan(values).all(axis=0)]
    if len(values) < MIN_CHANNELS or values.shape[1] != 2:
        raise no_spectrum
    if len(gaps := np.flatnonzero(~np.isfinite(values).all(axis=1))):
        raise table.error(table.line_of(gaps[0]), f"a number is missing. {TWO_COLUMNS}")
    axis, intensity = values.T
    if max((axis[1:] > axis[:-1]).mean(), (axis[1:] < axis[:-1]).mean()) < 0.9:
        raise BenchsideError(
            f"{path.name}: the first column neither rises nor falls. {TWO_COLUMNS}"
        )
    header = "\n".join(line.strip(' "\n')[:100] for line in table.titles())
    return Reference(path.name, text.sha256, Constant(axis, _unit_in(header)), intensity)


def _unit_in(header: str) -> str:
    if AXIS_IN_NM.search(header):
        return "nm"
    return RAMAN_SHIFT if AXIS_IN_SHIFTS.search(header) else ""
