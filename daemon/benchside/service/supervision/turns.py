"""Taking turns among the stages of one process, so that a death can be blamed on one of them."""

import contextlib
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from benchside.service.supervision.process import MOST_CALLS, Call, Pulse, Verdicts
from benchside.streams import BenchsideError

TURN_S = 5.0


class _Turn(NamedTuple):
    stage: str
    task: bytes
    rows: int
    call: Call
    taken: float


class Turns:
    """One stage computes at a time. One that takes over `TURN_S` no longer holds the others up."""

    def __init__(self, pulse: Pulse, verdicts: Verdicts) -> None:
        self._pulse = pulse
        self._verdicts = verdicts
        self._changed = threading.Condition()
        self._turns: dict[int, _Turn] = {}  # By thread.
        self.busy_s: defaultdict[str, float] = defaultdict(float)
        self.calls: Counter[str] = Counter()

    @contextlib.contextmanager
    def working(self, run: int, stage: str, segment: int, rows: int = 0) -> Iterator[None]:
        task = f"{run} {stage} {segment}".encode()
        if task in self._verdicts.fatal:
            raise BenchsideError(self._verdicts.fatal[task])
        self._take(stage, task, rows)
        self.calls[stage] += 1
        try:
            yield
        finally:
            self._give()

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """Lets the other stages run while this one waits for rows."""
        if threading.get_ident() not in self._turns:
            yield
            return
        turn = self._give()
        try:
            yield
        finally:
            self._take(turn.stage, turn.task, turn.rows)

    def _take(self, stage: str, task: bytes, rows: int) -> None:
        with self._changed:
            while self._turns and not self._may_overtake(task):
                self._changed.wait(TURN_S / 10)
            call = next(call for call in self._pulse.calls if not call.task)
            call.rows, call.busy_s, call.task = rows, 0, task
            self._turns[threading.get_ident()] = _Turn(stage, task, rows, call, time.perf_counter())

    def _may_overtake(self, task: bytes) -> bool:
        turns = self._turns.values()
        return (
            len(turns) < MOST_CALLS
            and all(time.perf_counter() - turn.taken > TURN_S for turn in turns)
            and self._verdicts.suspects.isdisjoint([task, *(turn.task for turn in turns)])
        )

    def _give(self) -> _Turn:
        with self._changed:
            turn = self._turns.pop(threading.get_ident())
            turn.call.task = b""
            self.busy_s[turn.stage] += time.perf_counter() - turn.taken
            self._changed.notify_all()
        return turn
