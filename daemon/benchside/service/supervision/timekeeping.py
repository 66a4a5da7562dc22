"""Noticing what upsets the sense of time: a sleep, and a system clock that is set."""

import time
from collections.abc import Iterator

from benchside.streams.clock import Clock

ASLEEP_S = 10
SET_S = 2


class Timekeeper:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._looked_ns = clock.now_ns()
        self._told_s = 0.0  # How far the system's clock was ahead when that was last told.

    def news(self) -> Iterator[tuple[str, str]]:
        """Events, as kind and message. To be called several times a second."""
        now_ns, system_ns = self._clock.now_ns(), time.time_ns()
        if self._clock.now_ns() - now_ns > 10**8:
            return  # The two were not read at one moment.
        away_s, self._looked_ns = (now_ns - self._looked_ns) / 1e9, now_ns
        if away_s > ASLEEP_S:
            yield "sleep", f"The computer slept, or the daemon was held up, for {away_s:,.0f} s."
        ahead_s = (system_ns - now_ns) / 1e9
        if abs(ahead_s - self._told_s) > SET_S:
            self._told_s = ahead_s
            side = "ahead of" if ahead_s > 0 else "behind"
            message = (
                f"The system's clock is now {abs(ahead_s):,.0f} s {side} the recorded times. "
                "They go on without a jump, and follow it from the daemon's next start."
            )
            yield "clock", message
