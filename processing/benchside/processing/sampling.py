"""Choosing the rows that a model is fitted to, where all of them would take too long."""

from collections.abc import Iterable

import numpy as np

from benchside.streams import Array

SAMPLE_VALUES = 2**21
SAMPLE_ROWS = 50_000


def sample_of(rows: int, most: int) -> Array:
    """At most `most` row numbers, rising. Random, since a stride could fall in step with a scan."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def sample_from(
    blocks: Iterable[Array], rows: int, width: int, values: int = SAMPLE_VALUES
) -> Array:
    """A sample of the `rows` rows in `blocks`, which holds at most `values`."""
    return take_rows(blocks, sample_of(rows, min(SAMPLE_ROWS, values // width)))


def take_rows(blocks: Iterable[Array], chosen: Array) -> Array:
    """The rows with these rising numbers, counted across `blocks`."""
    parts, start = [], 0
    for block in blocks:
        first, stop = np.searchsorted(chosen, [start, start + len(block)])
        parts.append(block[chosen[first:stop] - start])
        start += len(block)
    return np.concatenate(parts, dtype=float)
