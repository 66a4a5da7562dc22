"""Filling datasets with shuffle and gzip, the filters that every HDF5 reader has.

Chunks are compressed here, on several cores, because HDF5 uses the slower zlib on one.
"""

import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

import h5py
import numpy as np

from benchside.recording.attributes import TEXT_DTYPE, storable, write_attributes
from benchside.recording.checksums import CRC32, values_crc
from benchside.recording.compression import compress
from benchside.streams import TEXT, Array, Column

CHUNK_BYTES = 2**20
SMALLEST_COMPRESSED_BYTES = 4096
HURRIED_BYTES = 2**27
"""A larger dataset is compressed a few percent less, and several times as fast."""

THREADS = min(4, os.cpu_count() or 1)


def _chunk_shape(column: Column, rows: int) -> tuple[int, ...]:
    """Whole rows; or for large rows such as images, bands of one. Sized to leave little padding."""

    def even(total: int, most: int) -> int:
        return -(-total // -(-total // max(1, most)))

    if column.row_bytes <= CHUNK_BYTES:
        return (even(rows, CHUNK_BYTES // column.row_bytes), *column.shape)
    height, *rest = column.shape
    return (1, even(height, CHUNK_BYTES * height // column.row_bytes), *rest)


class DatasetWriter:
    """Creates a dataset of `rows` rows, which `append` must be given in order before `finish`."""

    def __init__(
        self, group: h5py.Group, name: str, column: Column, rows: int, pool: ThreadPoolExecutor
    ) -> None:
        self._pool = pool
        self._text = column.dtype == TEXT
        self._hurry = rows * column.row_bytes > HURRIED_BYTES
        self._total_rows = rows
        self._rows = self._crc = 0
        self._held: list[Array] = []
        self._compressing: deque[tuple[tuple[int, ...], Future[bytes]]] = deque()
        self._chunks: tuple[int, ...] = ()
        filters = {}
        if not self._text and rows * column.row_bytes >= SMALLEST_COMPRESSED_BYTES:
            self._chunks = _chunk_shape(column, rows)
            filters = {"chunks": self._chunks, "shuffle": True, "compression": "gzip"}
        dtype = TEXT_DTYPE if self._text else column.dtype
        self.dataset = group.create_dataset(name, (rows, *column.shape), dtype, **filters)

    def append(self, values: Array) -> None:
        if self._text:
            stored = {text: storable(text) for text in set(values)}  # Most rows repeat a few.
            values = np.array([*map(stored.get, values)], TEXT_DTYPE)
        self._crc = values_crc(values, self._crc)
        if self._chunks:
            self._hold(values)
        elif len(values) == self._total_rows:  # Which spares h5py's slow selecting.
            self.dataset.id.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(values))
        else:
            self.dataset[self._rows : self._rows + len(values)] = values
            self._rows += len(values)

    def finish(self) -> h5py.Dataset:
        self._store(leave=0)
        write_attributes(self.dataset, **{CRC32: np.uint32(self._crc)})
        return self.dataset

    def _hold(self, values: Array) -> None:
        self._held.append(values)
        step, held = self._chunks[0], sum(map(len, self._held))
        is_last = self._rows + held == self._total_rows
        if held >= step or is_last:
            values = np.concatenate(self._held) if len(self._held) > 1 else values
            whole = held if is_last else held - held % step
            for start in range(0, whole, step):
                self._submit(values[start : start + step])
            self._held = [values[whole:]] if whole < held else []

    def _submit(self, rows: Array) -> None:
        band = self._chunks[1] if rows.ndim > 1 else 1
        for top in range(0, rows.shape[1] if rows.ndim > 1 else 1, band):
            chunk = rows[:, top : top + band] if rows.ndim > 1 else rows
            if chunk.shape != self._chunks:  # HDF5 stores edge chunks at full size.
                padding = zip(self._chunks, chunk.shape, strict=True)
                chunk = np.pad(chunk, [(0, full - size) for full, size in padding])
            offset = (self._rows, top, *[0] * rows.ndim)[: rows.ndim]
            compressed = self._pool.submit(compress, chunk, hurry=self._hurry)
            self._compressing.append((offset, compressed))
            self._store(leave=2 * THREADS)
        self._rows += len(rows)

    def _store(self, leave: int) -> None:
        while len(self._compressing) > leave:
            offset, compressed = self._compressing.popleft()
            self.dataset.id.write_direct_chunk(offset, compressed.result())


def write_array(
    group: h5py.Group, name: str, values: Array, pool: ThreadPoolExecutor
) -> h5py.Dataset:
    is_text = values.dtype == object
    if is_text and values.ndim != 1:
        values = np.vectorize(storable, otypes=[object])(values)
    if not values.ndim or not values.size or (is_text and values.ndim > 1):
        dtype = TEXT_DTYPE if is_text else None
        dataset = group.create_dataset(name, data=values, dtype=dtype)
        dataset.attrs[CRC32] = np.uint32(values_crc(values))
        return dataset
    column = Column(TEXT if is_text else values.dtype.name, values.shape[1:])
    writer = DatasetWriter(group, name, column, len(values), pool)
    writer.append(values)
    return writer.finish()
