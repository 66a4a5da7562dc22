"""One segment as a NeXus NXdata group, with dimension scales for netCDF readers such as xarray."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np

from benchside.journal.index import SegmentIndex
from benchside.recording.attributes import storable, write_attributes
from benchside.recording.checksums import CRC32, values_crc
from benchside.recording.columns import is_image
from benchside.recording.datasets import DatasetWriter
from benchside.streams import TEXT, Array, Close, Column, Constant, Layout, Status


def write_segment(
    group: h5py.Group,
    segment: SegmentIndex,
    pool: ThreadPoolExecutor,
    advance: Callable[[int], None],
) -> None:
    layout = segment.layout
    close = segment.close or Close(Status.ABANDONED, "The segment was never closed.")
    write_attributes(group, {**layout.attributes, **close.attributes})
    group.attrs.update(
        NX_class="NXdata" if layout.signal else "NXcollection",
        status=close.status.value,
        reason=storable(close.reason),
        rows=segment.rows,
        continuous=layout.continuous,
    )
    writers = {}
    for name, column in layout.fields.items():
        writers[name] = DatasetWriter(group, name, column, segment.rows, pool)
        _describe(writers[name].dataset, "field", column)
    for name, constant in layout.constants.items():
        _describe(write_array(group, name, constant.value, pool), "constant", constant)
    for block in segment.blocks():
        for name, writer in writers.items():
            writer.append(block[name])
        advance(block.rows * layout.row_bytes)
    for writer in writers.values():
        writer.finish()
    _attach_scales(group, layout, pool)
    if layout.signal:
        _name_plot(group, layout)


def write_array(
    group: h5py.Group, name: str, values: Array, pool: ThreadPoolExecutor
) -> h5py.Dataset:
    is_text = values.dtype == object
    if is_text and values.ndim != 1:
        values = np.vectorize(storable, otypes=[object])(values)
    if not values.ndim or not values.size or (is_text and values.ndim > 1):
        dtype = h5py.string_dtype() if is_text else None
        dataset = group.create_dataset(name, data=values, dtype=dtype)
        dataset.attrs[CRC32] = np.uint32(values_crc(values))
        return dataset
    column = Column(TEXT if is_text else values.dtype.name, values.shape[1:])
    writer = DatasetWriter(group, name, column, len(values), pool)
    writer.append(values)
    return writer.finish()


def _describe(dataset: h5py.Dataset, role: str, part: Column | Constant) -> None:
    dataset.attrs["role"] = role
    if part.unit:
        dataset.attrs["units"] = storable(part.unit)
    if part.description:
        dataset.attrs["description"] = storable(part.description)
    if part.axes:
        dataset.attrs["axis_names"] = list(part.axes)


def _attach_scales(group: h5py.Group, layout: Layout, pool: ThreadPoolExecutor) -> None:
    """netCDF readers want a scale on every dimension, so one with no axis gets a plain count."""
    time = layout.fields.get("time")
    row_axis = "time" if time and not time.shape else ""
    dimensions = {
        name: (row_axis, *(c.axes or [""] * len(c.shape))) for name, c in layout.fields.items()
    }
    dimensions |= {name: c.axes or ("",) * c.value.ndim for name, c in layout.constants.items()}
    scales = {axis for axes in dimensions.values() for axis in axes if axis}
    for axis in scales:
        group[axis].make_scale(axis)
    for name in dimensions.keys() - scales:
        dataset, sizes = group[name], Counter[int]()
        for dimension, (axis, size) in enumerate(zip(dimensions[name], dataset.shape, strict=True)):
            # With a dot, these cannot be the name of a field.
            scale = axis or "index.row"
            if not axis and (dimension or name not in layout.fields):
                sizes[size] += 1  # xarray cannot tell apart two dimensions that share a scale.
                scale = f"index.{size}" if sizes[size] == 1 else f"index.{size}.{sizes[size]}"
            if scale not in group:
                write_array(group, scale, np.arange(size), pool).make_scale(scale)
            dataset.dims[dimension].attach_scale(group[scale])


def _name_plot(group: h5py.Group, layout: Layout) -> None:
    column = layout.fields[layout.signal]
    over_time = layout.continuous and "time" in layout.fields and layout.signal != "time"
    axes = ["time" if over_time else "", *(column.axes or [""] * len(column.shape))]
    if is_image(column):
        group[layout.signal].attrs["interpretation"] = "rgb-image" if column.shape[2:] else "image"
    group.attrs.update(signal=layout.signal, axes=[axis or "." for axis in axes])
    group.attrs.update({f"{axis}_indices": index for index, axis in enumerate(axes) if axis})
