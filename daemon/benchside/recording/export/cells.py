"""Arrays as CSV text, from which each number reads back as the value that was stored."""

from collections.abc import Sequence

import numpy as np
import orjson

from benchside.recording.spreadsheets import csv_cell
from benchside.streams import Array

# A spreadsheet takes "-inf" for a formula. This is a number, and too large to be any other.
INFINITIES = {np.inf: "inf", -np.inf: "-1e999"}


def lines(fields: Sequence[Array]) -> str:
    """A line for each row of `fields`, with a cell for each value."""
    return "\r\n".join([*map(",".join, zip(*map(_cells, fields), strict=True)), ""])


def _cells(values: Array) -> list[str]:
    """Those of each row, joined."""
    flat = values.reshape(len(values), -1)
    if values.dtype == object:
        return [",".join(map(csv_cell, row)) for row in flat.tolist()]
    if values.dtype.kind == "M":
        return list(np.datetime_as_string(values, timezone="UTC").tolist())
    # orjson writes the shortest text that gives the number back, many times as fast as NumPy.
    is_single = flat.shape[1] == 1
    numbers = np.ascontiguousarray(flat[:, 0] if is_single else flat)
    text = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY).decode()[1:-1]
    if "n" in text:  # One character is found far sooner than several.
        text = text.replace("null", "")
    rows = text.split(",") if is_single else [row[:-2] for row in f"{text},".split("[")[1:]]
    for row in np.flatnonzero(np.isinf(flat).any(axis=1)):
        cells = map(INFINITIES.get, flat[row].tolist(), rows[row].split(","))
        rows[row] = ",".join(cells)
    return rows
