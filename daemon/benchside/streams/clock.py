"""UTC from a monotonic clock, so that setting the system's time cannot reorder rows."""

import functools
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

ticks_ns: Callable[[], int]
"""Counts from boot, also while the computer sleeps. Only on Windows does `perf_counter` do that."""

if sys.platform == "win32":
    ticks_ns = time.perf_counter_ns  # time.monotonic ticks only every 15.6 ms.
elif sys.platform == "linux":
    ticks_ns = functools.partial(time.clock_gettime_ns, time.CLOCK_BOOTTIME)
else:
    ticks_ns = functools.partial(time.clock_gettime_ns, time.CLOCK_MONOTONIC_RAW)


@dataclass(frozen=True)
class Clock:
    """Processes on one machine that share `anchor_ns` read the same time."""

    anchor_ns: int = field(default_factory=lambda: time.time_ns() - ticks_ns())

    def now_ns(self) -> int:
        return ticks_ns() + self.anchor_ns
