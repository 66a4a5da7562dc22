"""Segments as pandas and xarray objects. Both libraries are an extra."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from benchside.recording import columns
from benchside.recording.grid import Grid
from benchside.recording.maps import COORDINATES
from benchside.streams import BenchsideError, Column, Layout
from benchside.streams.errors import needs_extra

if TYPE_CHECKING:
    import pandas
    import xarray

    from benchside.recording.stored import StoredSegment


def segment_table(segment: "StoredSegment", names: Sequence[str]) -> "pandas.DataFrame":
    with needs_extra("tables", "A pandas table"):
        import pandas as pd
    layout, parts = segment.layout, []
    names = names or columns.tabular(layout)
    for name in names:
        headings, values = columns.headings(layout, name), segment[name]
        if columns.is_time(layout, name):
            parts.append(pd.DataFrame({name: pd.to_datetime(values, unit="ns", utc=True)}))
        else:
            flat = values.reshape(segment.rows, len(headings))
            parts.append(pd.DataFrame(flat, columns=headings, copy=False))
    table = pd.concat(parts, axis=1) if parts else pd.DataFrame()
    table.attrs["units"] = {n: unit for n in names if (unit := _unit(layout, n))}
    return table


def stream_table(segments: Sequence["StoredSegment"], names: Sequence[str]) -> "pandas.DataFrame":
    with needs_extra("tables", "A pandas table"):
        import pandas as pd
    tables, units = [], dict[str, str]()
    for number, segment in enumerate(segments, 1):
        if not segment.rows:
            continue
        table = segment_table(segment, names)
        for name, unit in table.attrs["units"].items():
            if units.setdefault(name, unit) != unit:
                raise BenchsideError(
                    f'"{name}" is in {units[name]}, but in {unit} in segment {number}. '
                    "Make a table of each segment, or name other fields."
                )
        # A fit over several segments says itself where each row came from.
        if "segment" not in table:
            table = pd.concat([pd.Series(number, table.index, name="segment"), table], axis=1)
        tables.append(table)
    whole = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    whole.attrs["units"] = units
    return whole


def segment_dataset(
    segment: "StoredSegment", names: Sequence[str], grid: Grid | None
) -> "xarray.Dataset":
    with needs_extra("tables", "An xarray dataset"):
        import xarray as xr
    layout, parts = segment.layout, segment.layout.parts
    axes = {axis for part in parts.values() for axis in part.axes}
    coordinates = {"time", *COORDINATES} & layout.fields.keys() - {layout.signal} | axes
    along = ("time" if layout.continuous and "time" in layout.fields else "row",)

    def variable(name: str) -> "xarray.Variable":
        values, part = segment[name], parts[name]
        dimensions: tuple[str, ...] = ()
        if isinstance(part, Column):
            values = values.view("datetime64[ns]") if columns.is_time(layout, name) else values
            dimensions, values = (grid.names, grid.spread(values)) if grid else (along, values)
        own_axes = (name,) if name in axes else part.axes or [""] * len(part.shape)
        for place, axis in enumerate(own_axes):
            dimensions += (axis if axis and axis not in dimensions else f"{name}_{place}",)
        return xr.Variable(dimensions, values, _about(layout, name))

    variables = {name: variable(name) for name in names or parts}
    used = {dimension for value in variables.values() for dimension in value.dims}
    for name in sorted(coordinates & parts.keys() - variables.keys()):
        if name in used or name in layout.fields:
            variables[name] = variable(name)
    if grid:
        for name, values in zip(grid.names, (grid.y, grid.x), strict=True):
            measured = "x" if name == "distance" else name
            about = _about(layout, measured) if measured in parts else {}
            variables[name] = xr.Variable(name, values, about)
    attributes = {**layout.attributes, "status": segment.status.value, "reason": segment.reason}
    dataset = xr.Dataset(variables, attrs={key: _plain(v) for key, v in attributes.items()})
    return dataset.set_coords([name for name in variables if name in coordinates])


def _unit(layout: Layout, name: str) -> str:
    return "" if columns.is_time(layout, name) else layout.parts[name].unit


def _about(layout: Layout, name: str) -> dict[str, str]:
    about = {"units": _unit(layout, name), "description": layout.parts[name].description}
    return {key: text for key, text in about.items() if text}


def _plain(value: Any) -> Any:
    """What netCDF can hold, so that the dataset can be saved."""
    return value if type(value) in (str, int, float) else json.dumps(value, ensure_ascii=False)
