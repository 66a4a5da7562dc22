"""Datasets as arrays that read only what is asked for."""

from typing import Any

import h5py
import numpy as np

from benchside.streams import Array, BenchsideError


def is_text(dataset: h5py.Dataset) -> bool:
    return h5py.check_string_dtype(dataset.dtype) is not None


def read(dataset: h5py.Dataset, key: Any = ()) -> Array:
    try:
        if is_text(dataset):
            return np.asarray(dataset.asstr()[key], object)
        return np.asarray(dataset[key])
    except (OSError, UnicodeDecodeError) as error:
        raise BenchsideError(
            f"{dataset.file.filename}: {dataset.name} cannot be read ({error}). "
            "`benchside verify` tells what is damaged."
        ) from None


def _is_plain(index: object) -> bool:
    """Whether HDF5 can select by it."""
    if isinstance(index, slice):
        return (index.step or 1) > 0
    return index is Ellipsis or (isinstance(index, int | np.integer) and type(index) is not bool)


class LazyArray:
    """Indexes as a NumPy array does, for as long as its run is open."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset = dataset
        self.shape: tuple[int, ...] = dataset.shape
        self.ndim = len(self.shape)
        self.dtype: np.dtype[Any] = np.dtype(object) if is_text(dataset) else dataset.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<LazyArray of {self.dtype}, shape {self.shape}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        if not self._dataset:
            raise BenchsideError("The run is closed. Read a lazy array within its `with` block.")
        key = key if isinstance(key, tuple) else (key,)
        if all(map(_is_plain, key)):
            return read(self._dataset, key)[()]
        first, *rest = key
        if first is None or first is Ellipsis or np.ndim(first) > 1:
            return read(self._dataset)[key]
        if isinstance(first, slice) and _is_plain(first):
            return read(self._dataset, first)[(slice(None), *rest)]
        wanted = np.arange(len(self))[first]
        rows, order = np.unique(wanted, return_inverse=True)  # HDF5 wants them rising.
        values = read(self._dataset, rows)
        if isinstance(first, slice):
            return values[order][(slice(None), *rest)]
        return values[(order.reshape(wanted.shape), *rest)]
