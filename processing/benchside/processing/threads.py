"""Sharing work among the cores that linear algebra may use."""

import functools
import itertools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

MOST_THREADS = 8  # More would only wait for the GIL.

Item = TypeVar("Item")
Result = TypeVar("Result")

_sharing = threading.Lock()


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, which should spend its time in NumPy or in compiled code.

    It takes BLAS's threads, and so keeps to `OMP_NUM_THREADS` and to threadpoolctl's limits.
    """
    if len(items) > 1 and (threads := thread_count()) > 1 and _sharing.acquire(blocking=False):
        try:
            with _blas().limit(limits=1):
                return list(_pool(threads, os.getpid()).map(function, items))
        finally:
            _sharing.release()
    return [function(item) for item in items]


def even_slices(start: int, stop: int, most: int) -> list[slice]:
    """As few as are needed for none to be longer than `most`."""
    count = -((start - stop) // most)
    edges = [start + (stop - start) * part // count for part in range(count)]
    return list(itertools.starmap(slice, itertools.pairwise([*edges, stop])))


def thread_count() -> int:
    allowed = [library.num_threads for library in _blas().lib_controllers]
    return int(min(MOST_THREADS, min(allowed, default=1)))


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads)
