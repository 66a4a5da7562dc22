"""Maps and pictures as TIFF files, with their scale where ImageJ looks for it."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from benchside.recording import columns, maps
from benchside.recording.grid import Grid
from benchside.recording.stored import StoredSegment
from benchside.streams import Array
from benchside.streams.files import whole_file

PASS_BYTES = 2**27
"""A file holds spectra and a TIFF holds bands, so a large map is read in several passes."""

IMAGEJ_BYTES = 2**32 - 2**25


def write_map(path: Path, segment: StoredSegment, name: str, grid: Grid) -> None:
    """As 32-bit floats, with a slice for each value of a row, and NaN where there is no point."""
    assert grid.steps
    layout = segment.layout
    column = layout.fields[name]
    count = math.prod(column.shape)
    axis_unit = layout.constants[column.axes[0]].unit if any(column.axes[:1]) else ""
    labels = columns.labels(layout, column.shape, column.axes)
    unit = layout.fields[maps.coordinates(layout)[-1]].unit
    shape = (count, *grid.rows.shape, 1)
    metadata = {
        "axes": "ZYXS",  # Without S, a map that is one point wide would be turned.
        "unit": _escaped(unit or "unit"),
        "xorigin": -grid.x[0] / grid.steps[1],
        "yorigin": -grid.y[0] / grid.steps[0],
        "Labels": [f"{label} {axis_unit}".strip() or name for label in labels],
    }
    with whole_file(path) as partial:
        tifffile.imwrite(
            partial,
            _slices(segment, name, grid),
            shape=shape,
            dtype="float32",
            imagej=True,
            truncate=4 * math.prod(shape) > IMAGEJ_BYTES,
            resolution=(1 / grid.steps[1], 1 / grid.steps[0]),
            metadata=metadata,
        )


def _slices(segment: StoredSegment, name: str, grid: Grid) -> Iterator[Array]:
    count = math.prod(segment.layout.fields[name].shape)
    first, stop = int(grid.rows[grid.rows >= 0].min()), int(grid.rows.max()) + 1
    step = min(count, math.ceil(PASS_BYTES / 4 / (stop - first)))
    # The last place stays NaN, and is the one that an empty cell's -1 selects.
    bands = np.full((step, stop - first + 1), np.nan, np.float32)
    places = np.where(grid.rows < 0, -1, grid.rows - first)
    for start in range(0, count, step):
        row = 0
        for block in segment.blocks(first, stop, [name]):
            values = block[name].reshape(block.rows, -1)[:, start : start + step].T
            with np.errstate(over="ignore"):
                bands[: len(values), row : row + block.rows] = values
            row += block.rows
        for band in bands[: count - start]:
            yield band[places, np.newaxis]


def _escaped(unit: str) -> str:
    """ImageJ's description is lines of ASCII, with Java's escapes."""
    return re.sub(r"[^ -\[\]-~]", lambda found: f"\\u{min(ord(found[0]), 0xFFFD):04X}", unit)


def write_image(path: Path, pixels: Array, row: Mapping[str, Any]) -> None:
    """Keeps each type of pixel. OME's words keep the exact scale and the sensor's depth."""
    words = []
    if (size_um := float(row.get("pixel_size_um", np.nan))) > 0:
        words.append(f'PhysicalSizeX="{size_um!r}" PhysicalSizeY="{size_um!r}"')
    if pixels.dtype.kind == "u" and row.get("full_scale", 0) > 0:
        words.append(f'SignificantBits="{int(row["full_scale"]).bit_length()}"')
    with whole_file(path) as partial:
        tifffile.imwrite(
            partial,
            pixels,
            photometric="rgb" if pixels.ndim == 3 else "minisblack",
            description=" ".join(words),
            metadata=None,
            resolution=(1e4 / size_um,) * 2 if size_um > 0 else None,
            resolutionunit="centimeter" if size_um > 0 else None,
        )
