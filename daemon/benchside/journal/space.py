"""How much disk a run's file can need."""

from collections.abc import Iterable

from benchside.journal.index import StreamIndex
from benchside.streams import TEXT

# HDF5's own share, rounded up from what was measured.
_FILE_BYTES = 256 * 2**10
_DATASET_BYTES = 8 * 2**10
_TEXT_BYTES = 48


def file_bytes(streams: Iterable[StreamIndex]) -> int:
    """Supposing that nothing compresses."""
    total = _FILE_BYTES
    for stream in streams:
        total += stream.size + stream.size // 100 + 4 * _TEXT_BYTES * len(stream.events)
        if stream.segments:  # Its last layout stands for all, of which there may be thousands.
            layout = stream.segments[-1].layout
            datasets = 2 + len(layout.fields) + len(layout.constants)
            texts = sum(column.dtype == TEXT for column in layout.fields.values())
            total += len(stream.segments) * datasets * _DATASET_BYTES
            total += stream.rows * (texts * _TEXT_BYTES + 8 * ("time" not in layout.fields))
    return total
