"""The `#Key=value` lines at the top of an export, and what they say of its columns."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from benchside.streams import Array, Block, Column, Constant, Layout, Segment
from benchside.streams.text import NOT_DECODED

KINDS = ("single", "series", "map", "volume")  # By the number of coordinate columns.
USUAL_COORDINATES = ((), ("position",), ("y", "x"), ("z", "y", "x"))
# `time` is when a row was received, so a time series calls its own clock `elapsed`.
COORDINATE_NAMES = {"xa": "x", "ya": "y", "za": "z", "time": "elapsed", "t": "elapsed"}
LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}
TAKEN_NAMES = {"", "intensity", "spectral_axis", "file", "sha256", "segment"}


def header_text(line: bytes) -> str:
    """LabSpec writes Latin-1 or UTF-8, and does not say which."""
    return line.decode(errors="surrogateescape").translate(LATIN_1)


def parse_header(lines: Iterable[str]) -> dict[str, str]:
    """Values by key. A key that comes again is numbered: "Range", "Range #2"."""
    header, seen = {}, Counter[str]()
    for line in lines:
        key, _, value = line.removeprefix("#").partition("=")
        key = key.strip()
        seen[key] += 1
        header[key if seen[key] == 1 else f"{key} #{seen[key]}"] = value.strip().strip("\t;")
    return header


def describe(header: Mapping[str, str], axis: Array, coordinates: int) -> Layout:
    """The layout of an export. After `intensity` come the coordinates, in the file's order."""
    intensity = Column("float32", axis.shape, _intensity_unit(header), axes=("spectral_axis",))
    return Layout(
        fields={"intensity": intensity, **_coordinates(header, coordinates)},
        constants={"spectral_axis": Constant(axis, _spectral_unit(header))},
        attributes={"kind": KINDS[coordinates], "header": dict(header)},
        signal="intensity",
    )


def spectra_of(
    intensity: Array,
    axis: Array,
    axis_unit: str,
    about: Mapping[str, tuple[Column, Array]],
    unit: str = "counts",
) -> Segment:
    """Spectra from another format, laid out like an export. `about` are their other fields."""
    kind = "series" if len(intensity) > 1 else "single"
    if {"x", "y"} <= about.keys():
        kind = "map"
    fields = {"intensity": Column("float32", axis.shape, unit, axes=("spectral_axis",))}
    fields |= {name: column for name, (column, _) in about.items()}
    layout = Layout(fields, {"spectral_axis": Constant(axis, axis_unit)}, {"kind": kind})
    block = Block({name: values for name, (_, values) in about.items()}, intensity=intensity)
    return Segment(layout, layout.conform(block))


def stage_position(header: Mapping[str, str]) -> dict[str, float]:
    """Where the stage was, in µm. Raises `KeyError` or `ValueError` if the header does not say."""
    values = {key[0].lower(): v for key, v in header.items() if re.fullmatch(r"[XY] \(.*µm\)", key)}
    return {axis: float(values[axis].replace(",", ".")) for axis in "yx"}


def may_be_picture(header: Mapping[str, str], first_line: Array) -> bool:
    """Whether what should be a spectral axis looks like the columns of an exported picture."""
    if "AxisType[1]" in header:
        return header["AxisType[1]"] in ("X", "XA")
    steps = np.diff(first_line)
    return bool(first_line.min() < 0 < first_line.max() and np.allclose(steps, steps.mean(), 0.02))


def is_picture(header: Mapping[str, str], first_line: Array, first_column: Array) -> bool:
    """With no header to say so, a picture is told from a series by its square pixels."""
    if not may_be_picture(header, first_line):
        return False
    if "AxisType[1]" in header:
        return True
    if len(first_column) < 2:
        return False
    width, height = (abs(np.diff(values).mean()) for values in (first_line, first_column))
    return bool(np.isclose(height, width, rtol=0.02))


def declared_coordinates(header: Mapping[str, str]) -> int:
    return sum(f"AxisType[{n}]" in header for n in range(2, len(KINDS) + 1))


def _intensity_unit(header: Mapping[str, str]) -> str:
    unit = header.get("AxisUnit[0]") or "Cnt"
    return unit.replace("Cnt", "counts").replace("sec", "s")


def _spectral_unit(header: Mapping[str, str]) -> str:
    """With no word on it in the header, LabSpec's own default."""
    in_keys = (re.fullmatch(r"(?:Range|Spectro\w*) \((.+)\)", key) for key in header)
    if any(re.match(r"(?i)wave.?length[\W_]+nm\b", key) for key in header if not header[key]):
        return "nm"  # The heading of a column, as a script writes it.
    unit = header.get("AxisUnit[1]") or next((found[1] for found in in_keys if found), "1/cm")
    return "1/cm" if "cm" in unit else unit_name(unit)


def unit_name(text: str) -> str:
    return "µm" if text.endswith(("µm", "μm", f"{NOT_DECODED}m")) else text


def _coordinates(header: Mapping[str, str], count: int) -> dict[str, Column]:
    # The header lists intensity, the spectral axis, then the coordinates from last column to first.
    numbers = range(count + 1, 1, -1)
    names = [field_name(header.get(f"AxisType[{n}]", "")) for n in numbers]
    units = [unit_name(header.get(f"AxisUnit[{n}]", "")) for n in numbers]
    if len(set(names) - TAKEN_NAMES) != count or f"AxisType[{count + 2}]" in header:
        names, units = list(USUAL_COORDINATES[count]), ["µm" if count > 1 else ""] * count
    return {name: Column("float64", unit=unit) for name, unit in zip(names, units, strict=True)}


def field_name(axis_type: str) -> str:
    name = "_".join(re.findall(r"[a-z][a-z0-9]*", axis_type.lower()))[:40]
    return COORDINATE_NAMES.get(name, name)
