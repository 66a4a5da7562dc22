"""UTC from a monotonic clock, so that setting the system's time cannot reorder rows."""

import time
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Clock:
    """Processes on one machine that share `anchor_ns` read the same time."""

    # perf_counter, because time.monotonic ticks only every 15.6 ms on Windows.
    anchor_ns: int = field(default_factory=lambda: time.time_ns() - time.perf_counter_ns())

    def now_ns(self) -> int:
        return time.perf_counter_ns() + self.anchor_ns
