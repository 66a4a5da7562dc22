"""Reading all of a file that may be damaged. HDF5 can crash or hang on one: see `verification`."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import h5py

from benchside.recording.checksums import CRC32, values_crc
from benchside.recording.lazy import is_text
from benchside.recording.shortfalls import Finding
from benchside.streams.outlet import BLOCK_BYTES

Alive = Callable[[], None]
"""Is called before each step, none of which should take long."""


def damage(group: h5py.Group, alive: Alive, has_checksums: bool) -> Iterator[Finding]:
    """All that is wrong in `group`. It goes on past whatever cannot be read."""
    names: list[str] = []
    yield from _trying(group.name, lambda: names.extend(group))
    yield from _trying(group.name, _read_attributes, group)
    for name in names:
        alive()
        where = f"{group.name.rstrip('/')}/{name}"
        try:
            node = group[name]
        except Exception as error:
            yield _unreadable(where, error)
            continue
        if isinstance(node, h5py.Group):
            yield from damage(node, alive, has_checksums)
        else:
            yield from _trying(where, _read_attributes, node)
            yield from _trying(where, _check_dataset, node, alive, has_checksums)


def _trying(where: str, check: Callable[..., str | None], *arguments: Any) -> Iterator[Finding]:
    try:
        if fault := check(*arguments):
            yield Finding("damaged", where, fault)
    except Exception as error:  # h5py has no one type of error for damage.
        yield _unreadable(where, error)


def _unreadable(where: str, error: Exception) -> Finding:
    return Finding("damaged", where, f"It cannot be read: {error}")


def _read_attributes(node: h5py.HLObject) -> None:
    dict(node.attrs)


def _check_dataset(dataset: h5py.Dataset, alive: Alive, has_checksums: bool) -> str:
    rows = dataset.parent.attrs.get("rows")
    if dataset.attrs.get("role") == "field" and len(dataset) != rows:
        return f"It has {len(dataset):,} rows in place of {rows:,}."
    if not has_checksums and dataset.chunks and not _chunks_are_listed(dataset):
        return "The list of its chunks is wrong, so it may be read wrongly with no error."
    values = dataset.asstr() if is_text(dataset) else dataset
    crc, unreadable = 0, []
    for part in _parts(dataset):
        alive()
        try:
            crc = values_crc(values[part], crc)
        except OSError:
            unreadable.append(part)
    if unreadable and dataset.ndim:
        first, last = unreadable[0].start + 1, unreadable[-1].stop
        return f"Rows between {first:,} and {last:,} of its {len(dataset):,} cannot be read."
    if unreadable or (has_checksums and crc != dataset.attrs.get(CRC32)):
        return "Its values are not those that were written."
    return ""


def _parts(dataset: h5py.Dataset) -> Iterator[Any]:
    if not dataset.ndim or not dataset.size:
        yield ...
        return
    rows = len(dataset)
    step = dataset.chunks[0] if dataset.chunks else max(1, BLOCK_BYTES * rows // dataset.nbytes)
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))


def _chunks_are_listed(dataset: h5py.Dataset) -> bool:
    """gzip checks a chunk's content, but HDF5 gives zeros for a chunk that it cannot find."""
    sizes = zip(dataset.shape, dataset.chunks, strict=True)
    count = math.prod(-(-size // chunk) for size, chunk in sizes)
    starts = (tuple(s.start for s in chunk) for chunk in dataset.iter_chunks())
    skipped_filters = (dataset.id.read_direct_chunk(start)[0] for start in starts)
    return dataset.id.get_num_chunks() == count and not any(skipped_filters)
