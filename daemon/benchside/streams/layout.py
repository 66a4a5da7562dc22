"""Layouts: what a segment's rows hold, and what is true of the segment as a whole."""

import dataclasses
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from benchside.streams.block import Array, Block, as_array
from benchside.streams.errors import BenchsideError, suggest

TEXT = "str"
MAX_ROW_BYTES = 10**9
MAX_DIMENSIONS = 8

# A run's file keeps these beside a segment's own attributes.
RESERVED_ATTRIBUTES = frozenset(
    {"NX_class", "axes", "continuous", "json_attributes", "reason", "rows", "signal", "status"}
)


def check_name(name: str, what: str) -> None:
    """Names become HDF5 paths and file names, so they are kept plain."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,62}", name):
        raise BenchsideError(
            f"{name!r} cannot name a {what}: use up to 63 letters, digits, _ and -, "
            "and start with a letter."
        )


def _names(axes: str | tuple[str, ...]) -> tuple[str, ...]:
    return (axes,) if axes and isinstance(axes, str) else tuple(axes)


def as_json(attributes: Mapping[str, Any]) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        raise BenchsideError(f"An attribute cannot hold a {type(value).__name__}. Give text.")

    return json.dumps(dict(attributes), default=plain)


@dataclass(frozen=True)
class Column:
    """One field: the type and shape of a row's value. `axes` names a constant per dimension."""

    dtype: str
    shape: tuple[int, ...] = ()
    unit: str = ""
    axes: tuple[str, ...] = ()
    description: str = ""

    def __post_init__(self) -> None:
        try:
            dtype = np.dtype(self.dtype)
        except Exception:  # NumPy parses the text, and fails in many ways.
            dtype = np.dtype(object)
        if dtype.kind != "U" and (dtype.kind not in "biuf" or dtype.itemsize > 8):
            raise BenchsideError(f'A field holds numbers, "bool" or "str", not {self.dtype!r}.')
        object.__setattr__(self, "dtype", TEXT if dtype.kind == "U" else dtype.name)
        shape = np.atleast_1d(self.shape)
        if shape.size and shape.dtype.kind not in "iu":
            raise BenchsideError(
                f"A field's shape is whole numbers, like (3,), not {self.shape!r}."
            )
        object.__setattr__(self, "shape", tuple(shape.tolist()))
        object.__setattr__(self, "axes", _names(self.axes))
        most_dimensions = 0 if self.dtype == TEXT else MAX_DIMENSIONS
        if min(self.shape, default=1) < 1 or len(self.shape) > most_dimensions:
            raise BenchsideError(f"A {self.dtype} field cannot have the shape {self.shape}.")
        if self.row_bytes > MAX_ROW_BYTES:
            raise BenchsideError(f"A row of {self.row_bytes / 1e6:,.0f} MB is over the 1 GB limit.")

    @cached_property
    def array_dtype(self) -> np.dtype[Any]:
        return np.dtype(object if self.dtype == TEXT else self.dtype)

    @cached_property
    def row_bytes(self) -> int:
        return self.array_dtype.itemsize * math.prod(self.shape)

    def conform(self, name: str, values: Array) -> Array:
        """`values` in this column's type. Refuses another shape, and casts that would mislead."""
        if not len(values):
            return np.empty((0, *self.shape), self.array_dtype)
        if values.shape[1:] != self.shape:
            raise BenchsideError(
                f'Field "{name}" has rows of shape {self.shape}, but got {values.shape[1:]}.'
            )
        if self.dtype == TEXT:
            if all(isinstance(value, str) for value in values):
                return values
        elif values.dtype == self.array_dtype:
            return values
        elif values.dtype.kind in "biuf":
            with np.errstate(invalid="ignore"):
                cast = values.astype(self.array_dtype)
            if cast.dtype.kind == "f" or np.array_equal(cast, values):
                return cast
        raise BenchsideError(f'Field "{name}" is {self.dtype}, which cannot hold these values.')


TIME = Column("int64", unit="ns", description="Time since 1970-01-01 UTC")


@dataclass(frozen=True, eq=False)
class Constant:
    """An array that belongs to the whole segment, such as a spectral axis or loadings."""

    value: Array
    unit: str = ""
    axes: tuple[str, ...] = ()
    description: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", as_array(self.value))
        object.__setattr__(self, "axes", _names(self.axes))
        if self.value.dtype != object:
            Column(self.value.dtype.name)  # Checks the type.
        if self.value.ndim > MAX_DIMENSIONS:
            raise BenchsideError(f"A constant has at most {MAX_DIMENSIONS} dimensions.")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Constant)
            and (self.unit, self.axes) == (other.unit, other.axes)
            and np.array_equal(self.value, other.value, equal_nan=self.value.dtype.kind == "f")
        )


@dataclass(frozen=True)
class Layout:
    """Describes a segment.

    `attributes` hold anything that JSON can. `signal` names the main field: the one that viewers
    plot and that general stages work on. `axes` name a constant for each dimension of a row or of a
    constant, with "" for a dimension that has none.

    A `continuous` segment, such as a stretch of samples or a series of images, is split where a run
    ends. Any other, such as a map, finishes in the run where it began.
    """

    fields: Mapping[str, Column] = field(default_factory=dict)
    constants: Mapping[str, Constant] = field(default_factory=dict)
    attributes: Mapping[str, Any] = field(default_factory=dict)
    signal: str = ""
    continuous: bool = False

    def __post_init__(self) -> None:
        for name in self.parts:
            check_name(name, "field")
        if twice := self.fields.keys() & self.constants.keys():
            raise BenchsideError(f'"{min(twice)}" names both a field and a constant.')
        for key in self.attributes:
            if key in RESERVED_ATTRIBUTES or not (
                0 < len(str(key)) < 256 and str(key).isprintable()
            ):
                raise BenchsideError(f"{key!r} cannot name an attribute. Choose another name.")
        for name, part in self.parts.items():
            if not all(isinstance(text, str) for text in (part.unit, part.description, *part.axes)):
                raise BenchsideError(f'The unit, axes and description of "{name}" must be text.')
            self._check_axes(name, part.shape, part.axes)
        object.__setattr__(self, "continuous", bool(self.continuous))
        if self.signal not in self.fields:
            first = next((name for name in self.fields if name != "time"), "")
            object.__setattr__(self, "signal", first)

    def _check_axes(self, name: str, shape: tuple[int, ...], axes: tuple[str, ...]) -> None:
        if axes and len(axes) != len(shape):
            raise BenchsideError(
                f'"{name}" has {len(shape)} dimensions but names {len(axes)} axes.'
            )
        for size, axis in zip(shape, axes, strict=False):
            if axis and (axis not in self.constants or self.constants[axis].shape != (size,)):
                raise BenchsideError(f'"{name}" needs a constant "{axis}" of {size} values.')

    @property
    def parts(self) -> dict[str, Column | Constant]:
        """The fields, and then the constants."""
        return {**self.fields, **self.constants}

    @cached_property
    def row_bytes(self) -> int:
        return sum(column.row_bytes for column in self.fields.values())

    def column(self, name: str) -> Column:
        """The field `name`, or an error that lists the others."""
        if name not in self.fields:
            raise BenchsideError(f'There is no field "{name}". {suggest(name, self.fields)}')
        return self.fields[name]

    def replace(self, /, *removed: str, **added: Column | Constant) -> "Layout":
        """A layout without the fields and constants `removed`, and with those `added`."""
        parts = {name: part for name, part in self.parts.items() if name not in removed} | added
        fields = {name: part for name, part in parts.items() if isinstance(part, Column)}
        constants = {name: part for name, part in parts.items() if isinstance(part, Constant)}
        signal = self.signal if self.signal in fields else next(iter(added), "")
        return dataclasses.replace(self, fields=fields, constants=constants, signal=signal)

    def with_attributes(self, /, **attributes: Any) -> "Layout":
        return dataclasses.replace(self, attributes={**self.attributes, **attributes})

    def conform(self, block: Block) -> Block:
        """`block` with exactly these fields, in their order and types."""
        if block.keys() != self.fields.keys():
            raise BenchsideError(
                f"Expected the fields {', '.join(self.fields)}, but got {', '.join(block)}."
            )
        return Block({name: c.conform(name, block[name]) for name, c in self.fields.items()})

    def empty(self) -> Block:
        """A block of no rows."""
        return Block({n: np.empty((0, *c.shape), c.array_dtype) for n, c in self.fields.items()})
