"""Deciding from a stage process's deaths which stages to give up on, and for which segments."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchside.service.supervision.process import Call, Verdicts

CRASHES = 3
KILLS = 10  # From outside. The stage may be innocent, or the system may be out of memory.


@dataclass
class _Streak:
    rows: int
    crashes: int = 0
    kills: int = 0


class Blame:
    """Deaths add up only while a stage gets no further into its segment than it had been."""

    def __init__(self) -> None:
        self.verdicts = Verdicts()
        self._streaks: dict[bytes, _Streak] = {}

    def note_death(self, calls: Sequence[Call], how: str, *, from_outside: bool) -> None:
        """`calls` are those that were under way."""
        if len(calls) != 1:
            self.verdicts.suspects.update(call.task for call in calls)
            return
        [call] = calls
        streak = self._streaks.get(call.task)
        if streak is None or call.rows > streak.rows:
            streak = self._streaks[call.task] = _Streak(call.rows)
        streak.kills += from_outside
        streak.crashes += not from_outside
        if streak.crashes >= CRASHES or streak.kills >= KILLS:
            times = "three" if streak.crashes >= CRASHES else "ten"
            reason = f"The stage's process died {times} times at one place in this segment"
            self.verdicts.fatal[call.task] = f"{reason}: it {how}."

    def note_hang(self, call: Call) -> None:
        """Another try would keep the run's file waiting for as long again."""
        reason = f"The stage was at one step of this segment for {call.busy_s:,.0f} s without end."
        self.verdicts.fatal[call.task] = reason
