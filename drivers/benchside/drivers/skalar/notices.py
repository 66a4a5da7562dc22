"""Telling the operator what is wrong: for as long as it lasts in `status`, once in the log."""

import re

from benchside.streams import Outlet
from benchside.streams.messages import Level

REPEAT_NS = 30 * 10**9


class Notices:
    def __init__(self, out: Outlet) -> None:
        self._out = out
        self._problems: dict[str, str] = {}  # By topic.
        self._told_ns: dict[str, int] = {}  # By topic.
        self._last_failure = ""
        self._recording = ""
        self._lost = self._lost_told = 0

    def failure(self, message: str) -> None:
        """Nothing is being recorded."""
        self._out.report("waiting", message)
        self._recording = ""
        topic = re.sub(r"'.*'|\d", "", message)  # The same failure may quote other values.
        if topic != self._last_failure and self._is_due(topic):
            self._out.event("error", "outage", message)
            self._last_failure = topic

    def recording(self, what: str) -> None:
        if self._last_failure:
            self._out.event("info", "reconnected", f"Recording {what}.")
        self._recording, self._last_failure = what, ""
        self._report()

    def problem(self, topic: str, message: str, level: Level = "warning") -> None:
        """Sets a problem with what is being recorded, or clears it with an empty message."""
        if message and topic not in self._problems and self._is_due(topic):
            self._out.event(level, "signal", message)
        if message:
            self._problems[topic] = message
        else:
            self._problems.pop(topic, None)
        self._report()

    def lost(self, count: int, *, last: bool = False) -> None:
        """Counts lost samples, and records how many now and then."""
        self._lost += count
        if count:
            self._report()
        if (untold := self._lost - self._lost_told) and (last or self._is_due("lost")):
            self._lost_told = self._lost
            self._out.event(
                "warning",
                "lost",
                f"Lost or garbled samples, stored as NaN: {untold}. If this goes on, try another "
                "cable, or a higher baud rate.",
            )

    def _report(self) -> None:
        if self._recording:
            lost = f", {self._lost} lost" if self._lost else ""
            detail = " ".join([f"{self._recording}{lost}.", *self._problems.values()])
            self._out.report("recording", detail)

    def _is_due(self, topic: str) -> bool:
        now_ns = self._out.clock.now_ns()
        due = now_ns - self._told_ns.get(topic, 0) > REPEAT_NS
        if due:
            self._told_ns[topic] = now_ns
        return due
