"""Going through many records at once.

A day of single samples is millions of records, which is too many to make a `Record` of each.
"""

import numpy as np
from isal.isal_zlib import crc32

from benchside.journal import records
from benchside.journal.records import MAGIC, PREFIX, PREFIX_BYTES, UNCHECKED_BYTES, Kind, Record
from benchside.streams import Block, Layout

_BLOCK = Kind.BLOCK.value
_prefix_at = PREFIX.unpack_from


def verify(buffer: memoryview) -> tuple[int, list[int], int]:
    """Follows the whole records with the right checksum from the start of `buffer`.

    Returns where they end; for each block in turn, where its data starts and its number of rows;
    and the time of the last row.
    """
    at, size, blocks, last_time_ns = 0, len(buffer), list[int](), 0
    while at + PREFIX_BYTES <= size:
        magic, crc, _, kind, meta_bytes, data_bytes, rows, _, _, time_ns = _prefix_at(buffer, at)
        data_at = at + PREFIX_BYTES + meta_bytes
        stop = data_at + data_bytes
        if magic != MAGIC or stop > size or crc32(buffer[at + UNCHECKED_BYTES : stop]) != crc:
            break
        if kind == _BLOCK:
            blocks += data_at, rows
            last_time_ns = time_ns
        at = stop
    return at, blocks, last_time_ns


def gather_rows(layout: Layout, buffer: bytes) -> tuple[Block, int]:
    """For a layout with no text: the verified rows in `buffer`, and the last one's time."""
    stop, blocks, last_time_ns = verify(memoryview(buffer))
    if stop < len(buffer):
        raise records.DamagedRecord("A record is damaged: its checksum is wrong.")
    starts, counts = np.array(blocks, np.int64).reshape(-1, 2).T
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    fields = {}
    for name, column in layout.fields.items():
        size = column.row_bytes
        anywhere = np.ndarray(max(0, len(buffer) - size + 1), f"V{size}", buffer, strides=(1,))
        values = anywhere[np.repeat(starts, counts) + within * size]
        fields[name] = values.view(column.array_dtype).reshape(-1, *column.shape)
        starts = starts + counts * size
    return Block(fields), last_time_ns


def skim(buffer: memoryview, start: int, most_bytes: int) -> Record | None:
    """One writer's numeric blocks from `start`, summed up as one record with no contents."""
    at, stop, rows, last = start, min(len(buffer), start + most_bytes), 0, None
    while at + PREFIX_BYTES <= stop:
        magic, _, _, kind, meta_bytes, data_bytes, count, writer, sequence, time_ns = _prefix_at(
            buffer, at
        )
        after = at + PREFIX_BYTES + data_bytes
        if magic != MAGIC or kind != _BLOCK or meta_bytes or after > stop:
            break
        if last and writer != last[0]:
            break
        at, rows, last = after, rows + count, (writer, sequence, time_ns)
    return Record(_BLOCK, rows, *last, {}, buffer[:0], buffer[:0], at - start) if last else None
