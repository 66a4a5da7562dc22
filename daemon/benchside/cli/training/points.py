"""Which points of a map a line of the labels means."""

import re
from collections.abc import Iterator

import numpy as np

from benchside.cli.training.labels import Entry, plain
from benchside.streams import Array, BenchsideError, Block

NUMBER = r"[-+]?[0-9]+(?:\.[0-9]+)?"
RANGE = re.compile(rf"({NUMBER})(?:\s*(?:to|\.\.\.?|-|–|:)\s*({NUMBER}))?")
COORDINATES = ("x", "y", "z", "elapsed", "position")


def selected_by(heading: str) -> str:
    """The coordinate that a column of the labels selects by, or "points", or nothing."""
    word = re.split(r"[\W_]", plain(heading))[0]
    if word in ("point", "points"):
        return "points"
    return word if word in COORDINATES else ""


def chosen_points(entry: Entry, spectra: Block) -> Array:
    """The rows that lie within all of the entry's ranges. Points count from 1."""
    chosen = np.ones(spectra.rows, bool)
    for heading, cell in entry.others.items():
        name = selected_by(heading)
        if not name or plain(cell) in ("", "all"):
            continue
        if name != "points" and name not in spectra:
            raise BenchsideError(f'{entry.name} has no coordinate "{name}" to choose points by.')
        values = np.arange(1, spectra.rows + 1) if name == "points" else spectra[name]
        # A coordinate is typed with fewer digits than it is stored with.
        steps: Array = np.diff(np.unique(values))
        slack = float(np.median(steps)) / 4 if len(steps) else 1e-3
        inside = np.zeros(spectra.rows, bool)
        for low, high in _ranges(entry, heading, cell, decimal=name != "points"):
            found = (values >= low - slack) & (values <= high + slack)
            if not found.any() or (name == "points" and (low < 1 or high > spectra.rows)):
                raise BenchsideError(
                    f"{entry.name} has {name} from {values.min():g} to {values.max():g}, so "
                    f'"{cell}" is out of range.'
                )
            inside |= found
        chosen &= inside
    return np.flatnonzero(chosen)


def _ranges(entry: Entry, heading: str, cell: str, *, decimal: bool) -> Iterator[list[float]]:
    """In a coordinate, a comma between digits is a decimal one."""
    text = plain(cell).replace("−", "-")
    text = re.sub(r"(?<=[0-9]),(?=[0-9])", ".", text) if decimal else text
    if RANGE.sub("", text).strip(" ,;") or re.search(r"[0-9]-[0-9]+-|\.[0-9]+\.[0-9]", text):
        raise BenchsideError(
            f'{entry.name}: "{cell}" under "{heading}" is no list of ranges. Write them as '
            '"1 to 40; 55", which a spreadsheet does not turn into a date.'
        )
    for first, last in RANGE.findall(text):
        yield sorted([float(first), float(last or first)])
