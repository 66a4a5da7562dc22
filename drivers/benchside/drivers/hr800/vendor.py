"""LabSpec XML and Renishaw .wdf, through RosettaSciIO."""

import dataclasses
import importlib
import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from benchside.drivers.folder import Foreign, Unfinished
from benchside.drivers.hr800.header import field_name, spectra_of
from benchside.streams import Array, BenchsideError, Column, Segment
from benchside.streams.errors import explain, needs_extra
from benchside.streams.text import refuse_larger

MAX_BYTES = 4 * 10**9
# By suffix: RosettaSciIO's module, the format's name, and what is near the start of such a file.
FORMATS = {
    ".xml": ("rsciio.jobinyvon", "LabSpec XML", b"<LSX_"),
    ".wdf": ("rsciio.renishaw", "a Renishaw file", b"WDF1"),
}
XML_AXIS = re.compile(rb'ID="0x7D6CD4DB"[^>]*>([^<]+)<')
WDF_TICK_S = 1e-7  # RosettaSciIO calls it a nanosecond.


def is_vendor_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return FORMATS[path.suffix.lower()][2] in file.read(1024)
    except OSError:
        return False


def read_spectra(path: Path) -> tuple[Segment, str]:
    """The spectra in the file's own order, and a doubt about them if there is one."""
    refuse_larger(path, MAX_BYTES)
    data = path.read_bytes()
    signal = _signal(path, data)
    *moves, spectral = signal["axes"]
    axis = np.asarray(spectral["axis"], float)
    intensity = signal["data"].reshape(-1, len(axis))
    # RosettaSciIO turns a falling axis round, and spaces coordinates by their first step.
    stored = [np.array(text.split(), float) for text in XML_AXIS.findall(data)]
    if any(np.array_equal(axis[::-1], a) for a in stored) or _float32(axis[::-1]) in data:
        axis, intensity = axis[::-1], intensity[:, ::-1]
    grids = np.meshgrid(*(_positions(move, stored) for move in moves), indexing="ij")
    about = dict(_coordinate(move, grid.ravel()) for move, grid in zip(moves, grids, strict=True))
    quantity = signal["metadata"]["Signal"].get("quantity", "")
    unit = quantity.partition("(")[2].rstrip(")").lower() or "counts"
    spectra = spectra_of(intensity, axis, spectral.get("units", ""), about, unit)
    layout = spectra.layout.with_attributes(header=dict(_flat(signal["metadata"])))
    return dataclasses.replace(spectra, layout=layout), _doubt(path, signal, spectra.rows)


def _signal(path: Path, data: bytes) -> Any:
    module, kind, mark = FORMATS[path.suffix.lower()]
    if mark not in data[:1024]:
        error = Foreign if data[:1024].strip(b"\0") else Unfinished
        raise error(f"{path.name} is not {kind}.")
    with needs_extra("formats", f"{path.name} is {kind}, which"):
        reader = importlib.import_module(module)
    logging.getLogger("rsciio").setLevel(logging.CRITICAL + 1)
    try:
        return reader.file_reader(path, use_uniform_signal_axis=False)[0]
    except Exception as error:  # It has no error of its own for a bad file.
        raise Unfinished(f"{path.name} is damaged or cut short ({explain(error)}).") from error


def _float32(values: Array) -> bytes:
    return values.astype("<f4").tobytes()


def _positions(move: Mapping[str, Any], stored: list[Array]) -> Array:
    even = move.get("offset", 0.0) + move.get("scale", 1.0) * np.arange(move["size"])
    alike = (a for a in stored if len(a) == len(even) and np.allclose(a[:2], even[:2]))
    return np.asarray(next(alike, even), float)


def _coordinate(move: Mapping[str, Any], values: Array) -> tuple[str, tuple[Column, Array]]:
    name, unit = field_name(move.get("name") or "") or "position", move.get("units") or ""
    if (name, unit) == ("elapsed", "ns"):
        values, unit = values * WDF_TICK_S, "s"
    return name, (Column("float64", unit=unit), values)


def _doubt(path: Path, signal: Mapping[str, Any], rows: int) -> str:
    original = signal["original_metadata"]
    header = original.get("WDF1_1", {})
    measured, planned = header.get("num_spectra", rows), header.get("capacity", rows)
    if measured < planned:
        lost = f", and only the {rows} in whole lines can be read" if rows < measured else ""
        return f"it was stopped after {measured} of {planned} spectra{lost}"
    if rows != measured:
        raise BenchsideError(
            f"{path.name} has {measured} spectra that form neither a grid nor a series, and "
            "RosettaSciIO would average them. Export them as a table."
        )
    order = original.get("WMAP_0", {}).get("flag", "Unknown")
    if order not in ("Unknown", "xyline"):
        return f'it was scanned in the order "{order}", and its points may be out of place'
    return ""


def _flat(metadata: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, str]]:
    for key, value in metadata.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{within}{key}.")
        else:
            yield f"{within}{key}", str(value)
