"""Clocks that a scenario can set, through a file that all the processes map."""

import mmap
import os
import time
from pathlib import Path

SYSTEM, SLEPT = 0, 1


def offsets_ns(path: Path) -> memoryview:
    """What is added to the system's clock, and how long the computer has slept."""
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("q")


def follow_offsets() -> None:
    """As on Linux, `perf_counter` and `monotonic` know nothing of a sleep."""
    offsets = offsets_ns(Path(os.environ["CAMPAIGN_CLOCKS"]))
    time_ns, clock_gettime_ns = time.time_ns, time.clock_gettime_ns

    def counting_sleep(clock: int) -> int:
        unaware = clock == time.CLOCK_MONOTONIC
        return clock_gettime_ns(clock) + (0 if unaware else offsets[SLEPT])

    time.time_ns = lambda: time_ns() + offsets[SYSTEM] + offsets[SLEPT]
    time.time = lambda: time.time_ns() / 1e9
    time.clock_gettime_ns = counting_sleep
