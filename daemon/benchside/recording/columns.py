"""Fields as the flat columns of a table, and as the dimensions of labelled arrays."""

import itertools
from collections.abc import Sequence

from benchside.streams import TIME, Column, Layout

SMALLEST_IMAGE_PX = 16


def is_time(layout: Layout, name: str) -> bool:
    """Whether it holds dates. Other nanoseconds are durations, or are on some device's clock."""
    column = layout.fields.get(name) if name in ("time", "row_time") else None
    return column is not None and (column.dtype, column.shape, column.unit) == (
        TIME.dtype,
        (),
        TIME.unit,
    )


def is_image(column: Column) -> bool:
    shape = column.shape
    is_picture = len(shape) == 2 or shape[2:] == (3,)
    return is_picture and min(shape[:2]) >= SMALLEST_IMAGE_PX and not any(column.axes)


def tabular(layout: Layout) -> list[str]:
    """The fields that suit a table: those of one value first, and no images."""
    fields = layout.fields
    return sorted(
        (n for n in fields if not is_image(fields[n])), key=lambda n: any(fields[n].shape)
    )


def labels(layout: Layout, shape: Sequence[int], axes: Sequence[str]) -> list[str]:
    """For each value of a row: its place on each axis, or its number from 1 where there is none."""

    def along(size: int, axis: str) -> list[str]:
        names = [str(value) for value in layout.constants[axis].value] if axis else []
        return names if len(set(names)) == size else [str(n + 1) for n in range(size)]

    each = itertools.starmap(along, itertools.zip_longest(shape, axes, fillvalue=""))
    return [" ".join(place) for place in itertools.product(*each)]


def headings(layout: Layout, name: str) -> list[str]:
    """Such as `x`, or `scores[1]`, `scores[2]`, or `intensity[400.5]`, `intensity[402.0]`."""
    column = layout.column(name)
    if not column.shape:
        return [name]
    return [f"{name}[{label}]" for label in labels(layout, column.shape, column.axes)]
