"""Filling datasets with shuffle and gzip, the filters that every HDF5 reader has.

Chunks are compressed here, by ISA-L and on several cores, because HDF5 uses zlib on one.
"""

import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

import h5py
import numpy as np
from isal import isal_zlib

from benchside.recording.attributes import storable
from benchside.streams import TEXT, Array, Column

CHUNK_BYTES = 2**20
SMALLEST_COMPRESSED_BYTES = 4096
THREADS = min(4, os.cpu_count() or 1)


def _compress(chunk: Array) -> bytes:
    shuffled = chunk.reshape(-1).view(np.uint8).reshape(-1, chunk.itemsize).T
    return isal_zlib.compress(np.ascontiguousarray(shuffled).data, 2)


def _chunk_shape(column: Column, rows: int) -> tuple[int, ...]:
    """Whole rows; or for large rows such as images, bands of one. Sized to leave little padding."""

    def even(total: int, most: int) -> int:
        return -(-total // -(-total // max(1, most)))

    if column.row_bytes <= CHUNK_BYTES:
        return (even(rows, CHUNK_BYTES // column.row_bytes), *column.shape)
    height, *rest = column.shape
    return (1, even(height, CHUNK_BYTES * height // column.row_bytes), *rest)


class DatasetWriter:
    """Creates a dataset of `rows` rows, which `append` must then be given in order."""

    def __init__(
        self, group: h5py.Group, name: str, column: Column, rows: int, pool: ThreadPoolExecutor
    ) -> None:
        self._pool = pool
        self._text = column.dtype == TEXT
        self._rows = 0
        self._held: list[Array] = []
        self._compressing: deque[tuple[tuple[int, ...], Future[bytes]]] = deque()
        self._chunks: tuple[int, ...] = ()
        filters = {}
        if not self._text and rows * column.row_bytes >= SMALLEST_COMPRESSED_BYTES:
            self._chunks = _chunk_shape(column, rows)
            filters = {"chunks": self._chunks, "shuffle": True, "compression": "gzip"}
        dtype = h5py.string_dtype() if self._text else column.dtype
        self.dataset = group.create_dataset(name, (rows, *column.shape), dtype, **filters)

    def append(self, values: Array) -> None:
        if not self._chunks:
            stored = [storable(text) for text in values] if self._text else values
            self.dataset[self._rows : self._rows + len(values)] = stored
            self._rows += len(values)
            return
        self._held.append(values)
        step, held = self._chunks[0], sum(map(len, self._held))
        is_last = self._rows + held == len(self.dataset)
        if held >= step or is_last:
            values = np.concatenate(self._held) if len(self._held) > 1 else values
            whole = held if is_last else held - held % step
            for start in range(0, whole, step):
                self._submit(values[start : start + step])
            self._held = [values[whole:]] if whole < held else []
        if is_last:
            self._store(leave=0)

    def _submit(self, rows: Array) -> None:
        band = self._chunks[1] if rows.ndim > 1 else 1
        for top in range(0, rows.shape[1] if rows.ndim > 1 else 1, band):
            chunk = rows[:, top : top + band] if rows.ndim > 1 else rows
            if chunk.shape != self._chunks:  # HDF5 stores edge chunks at full size.
                padding = zip(self._chunks, chunk.shape, strict=True)
                chunk = np.pad(chunk, [(0, full - size) for full, size in padding])
            offset = (self._rows, top, *[0] * rows.ndim)[: rows.ndim]
            self._compressing.append((offset, self._pool.submit(_compress, chunk)))
            self._store(leave=2 * THREADS)
        self._rows += len(rows)

    def _store(self, leave: int) -> None:
        while len(self._compressing) > leave:
            offset, compressed = self._compressing.popleft()
            self.dataset.id.write_direct_chunk(offset, compressed.result())
