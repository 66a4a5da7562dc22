"""Blocks: some rows, as arrays of equal length by field name."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from benchside.streams.errors import BenchsideError

Array: TypeAlias = NDArray[Any]


def as_array(values: Any) -> Array:
    """`values` as an array; text becomes an array of `str` objects, which slices like the rest."""
    if hasattr(values, "filled"):  # A masked array, whose mask would otherwise be dropped.
        values = np.where(values.mask, np.nan, values.data) if values.mask.any() else values.data
    try:
        array = np.asarray(values)
    except ValueError:
        raise BenchsideError("The values are no array: their rows differ in length.") from None
    return array.astype(object) if array.dtype.kind in "UT" else array


class Block(Mapping[str, Array]):
    """A mapping from field name to array. `rows` is the length that they share."""

    __slots__ = ("_fields", "rows")

    def __init__(self, fields: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        self._fields = {name: as_array(v) for name, v in {**(fields or {}), **more}.items()}
        lengths = {len(v) if v.ndim else None for v in self._fields.values()}
        if len(lengths) > 1 or None in lengths:
            shapes = ", ".join(f"{name} {v.shape}" for name, v in self._fields.items())
            raise BenchsideError(f"A block needs as many rows in each field, but has: {shapes}.")
        self.rows: int = next(iter(lengths), None) or 0

    def __getitem__(self, name: str) -> Array:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return f"<Block of {self.rows} rows: {', '.join(self)}>"

    @property
    def nbytes(self) -> int:
        return sum(values.nbytes for values in self._fields.values())

    def replace(self, /, *removed: str, **added: Any) -> "Block":
        """A block without the fields `removed` and with those `added`."""
        return Block({n: v for n, v in self._fields.items() if n not in removed}, **added)

    def take(self, rows: slice | Array) -> "Block":
        """The rows that a slice, a mask or an array of indices selects."""
        return Block({name: values[rows] for name, values in self._fields.items()})

    @staticmethod
    def concatenate(blocks: Sequence["Block"]) -> "Block":
        """The rows of all `blocks`, copied into one."""
        names = blocks[0] if blocks else ()
        return Block({name: np.concatenate([block[name] for block in blocks]) for name in names})
