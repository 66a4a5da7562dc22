"""One segment as a NeXus NXdata group, with dimension scales for netCDF readers such as xarray."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np

from benchside.journal.index import SegmentIndex
from benchside.recording.attributes import as_stored, write_attributes
from benchside.recording.columns import is_image
from benchside.recording.datasets import DatasetWriter, write_array
from benchside.streams import Close, Column, Constant, Layout, Status


def write_segment(
    group: h5py.Group,
    segment: SegmentIndex,
    pool: ThreadPoolExecutor,
    advance: Callable[[int], None],
) -> None:
    layout = segment.layout
    close = segment.close or Close(Status.ABANDONED, "The segment was never closed.")
    about = {
        "NX_class": "NXdata" if layout.signal else "NXcollection",
        "status": close.status.value,
        "reason": close.reason,
        "rows": segment.rows,
        "continuous": layout.continuous,
    }
    own = as_stored({**layout.attributes, **close.attributes})
    write_attributes(group, **own | about | _default_plot(layout))
    writers = {n: DatasetWriter(group, n, c, segment.rows, pool) for n, c in layout.fields.items()}
    datasets = {name: writer.dataset for name, writer in writers.items()}
    for name, column in layout.fields.items():
        _describe(datasets[name], "field", column)
    if layout.signal and is_image(column := layout.fields[layout.signal]):
        picture = "rgb-image" if column.shape[2:] else "image"
        write_attributes(datasets[layout.signal], interpretation=picture)
    for name, constant in layout.constants.items():
        datasets[name] = write_array(group, name, constant.value, pool)
        _describe(datasets[name], "constant", constant)
    for block in segment.blocks():
        for name, writer in writers.items():
            writer.append(block[name])
        advance(block.rows * layout.row_bytes)
    for writer in writers.values():
        writer.finish()
    _attach_scales(group, datasets, layout, pool)


def _describe(dataset: h5py.Dataset, role: str, part: Column | Constant) -> None:
    about = {"units": part.unit, "description": part.description, "axis_names": list(part.axes)}
    write_attributes(dataset, role=role, **{key: value for key, value in about.items() if value})


def _attach_scales(
    group: h5py.Group, datasets: dict[str, h5py.Dataset], layout: Layout, pool: ThreadPoolExecutor
) -> None:
    """netCDF readers want a scale on every dimension, so one with no axis gets a plain count."""
    time = layout.fields.get("time")
    row_axis = "time" if time and not time.shape else ""
    dimensions = {name: part.axes or ("",) * len(part.shape) for name, part in layout.parts.items()}
    dimensions |= {name: (row_axis, *dimensions[name]) for name in layout.fields}
    scales = {axis: datasets[axis] for axes in dimensions.values() for axis in axes if axis}
    for axis, dataset in scales.items():
        dataset.make_scale(axis)
    for name in [name for name in dimensions if name not in scales]:
        dataset, sizes = datasets[name], Counter[int]()
        for dimension, (axis, size) in enumerate(zip(dimensions[name], dataset.shape, strict=True)):
            # With a dot, these cannot be the name of a field.
            scale = axis or "index.row"
            if not axis and (dimension or name not in layout.fields):
                sizes[size] += 1  # xarray cannot tell apart two dimensions that share a scale.
                scale = f"index.{size}" if sizes[size] == 1 else f"index.{size}.{sizes[size]}"
            if scale not in scales:
                scales[scale] = write_array(group, scale, np.arange(size), pool)
                scales[scale].make_scale(scale)
            h5py.h5ds.attach_scale(dataset.id, scales[scale].id, dimension)


def _default_plot(layout: Layout) -> dict[str, object]:
    if not layout.signal:
        return {}
    column = layout.fields[layout.signal]
    over_time = layout.continuous and "time" in layout.fields and layout.signal != "time"
    axes = ["time" if over_time else "", *(column.axes or [""] * len(column.shape))]
    indices = {f"{axis}_indices": index for index, axis in enumerate(axes) if axis}
    return {"signal": layout.signal, "axes": [axis or "." for axis in axes], **indices}
