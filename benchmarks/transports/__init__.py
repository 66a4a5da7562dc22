"""Ways of getting rows from one process to another, for the benchmark `streaming`.

Each module has `rate(case)`, in rows a second from the first sent until the last has arrived.
"""

import contextlib
import multiprocessing
import time
from typing import NamedTuple

import numpy as np

SPAWN = multiprocessing.get_context("spawn")
LATENCY_ROWS, LATENCY_HZ = 3000, 200


class Case(NamedTuple):
    calls: int
    rows_per_call: int | None  # None for a call that takes one row.
    shape: tuple[int, ...]
    dtype: str = "float32"
    stored: bool = False  # Whether rows have arrived once they are in a file, with no reader.

    @property
    def rows(self):
        return self.calls * (self.rows_per_call or 1)

    def row(self):
        return (np.random.default_rng(0).random(self.shape) * 255).astype(self.dtype)

    def value(self):
        return np.array([self.row()] * self.rows_per_call) if self.rows_per_call else self.row()


@contextlib.contextmanager
def beside(function, *arguments):
    """Runs `function(pipe, *arguments)` in a process, which first says that it is ready."""
    ours, theirs = SPAWN.Pipe()
    process = SPAWN.Process(target=function, args=(theirs, *arguments))
    process.start()
    theirs.close()
    try:
        ours.recv()
        yield ours
    finally:
        process.kill()
        process.join()


def paced(count, rate_hz):
    started = time.perf_counter()
    for number in range(count):
        time.sleep(max(0, started + number / rate_hz - time.perf_counter()))
        yield number
