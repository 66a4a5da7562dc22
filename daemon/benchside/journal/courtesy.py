"""Letting others have the core during a long write.

Linux often wakes a thread on a core that is busy, and then lets it wait for up to 4 ms.
"""

import os
import sys
import time

TURN_BYTES = 2**18  # Written between two offers.
BRIEF_S = 0.002
PAUSE_S = 0.1


class Courtesy:
    """Pauses once somebody has kept the core for long, or a busy machine would starve the write."""

    def __init__(self) -> None:
        self._paused_until = 0.0

    def offer_core(self) -> None:
        if sys.platform != "win32" and (started := time.perf_counter()) > self._paused_until:
            os.sched_yield()
            if time.perf_counter() - started > BRIEF_S:
                self._paused_until = started + PAUSE_S
