"""Finding which bytes of a journal file are sound.

Files are read rather than mapped: a mapped file on a failing disk kills its reader.
"""

from collections.abc import Iterator
from pathlib import Path

from benchside.journal import bulk, records

_CHUNK_BYTES = 2**20


def read_bytes(path: Path, start: int, stop: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(stop - start)


def sound_spans(path: Path, start: int = 0) -> Iterator[tuple[int, int]]:
    """The stretches that are whole records with the right checksum, as (start, stop)."""
    size = path.stat().st_size
    while start < size:
        stop = start
        while sound := _sound_bytes(path, stop, size):
            stop += sound
        if stop > start:
            yield start, stop
        start = _next_magic(path, stop + 1, size)


def is_torn(path: Path, at: int) -> bool:
    """Whether what follows `at` is only a write that never finished, or never reached the disk."""
    size, prefix = path.stat().st_size, read_bytes(path, at, at + records.PREFIX_BYTES)
    if len(prefix) < records.PREFIX_BYTES:
        return True
    if prefix.startswith(records.MAGIC):
        return at + records.record_bytes(prefix) > size and not any(sound_spans(path, at))
    starts = range(at, size, _CHUNK_BYTES)
    return not any(read_bytes(path, start, start + _CHUNK_BYTES).strip(b"\0") for start in starts)


def _sound_bytes(path: Path, at: int, size: int) -> int:
    """Of the next megabyte or so."""
    chunk = read_bytes(path, at, at + _CHUNK_BYTES)
    is_cut = len(chunk) == _CHUNK_BYTES and chunk.startswith(records.MAGIC)
    if is_cut and _CHUNK_BYTES < (whole := records.record_bytes(chunk)) <= size - at:
        chunk = read_bytes(path, at, at + whole)
    return bulk.verify(memoryview(chunk))[0]


def _next_magic(path: Path, at: int, size: int) -> int:
    for start in range(at, size, _CHUNK_BYTES):
        chunk = read_bytes(path, start, start + _CHUNK_BYTES + len(records.MAGIC))
        if (found := chunk.find(records.MAGIC)) >= 0:
            return start + found
    return size
