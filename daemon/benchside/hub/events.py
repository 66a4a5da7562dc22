"""Events: shown at once, and kept until a run can store them."""

import dataclasses
import logging
import os
from collections import deque
from pathlib import Path

from benchside.hub.run import Run
from benchside.journal.log import StreamLog
from benchside.journal.plan import EVENTS
from benchside.streams import Event

log = logging.getLogger(__name__)

MOST_KEPT = 1000


class Events:
    """`unfiled` is where the warnings of runs with no rows wait for a run that will have a file."""

    def __init__(self, unfiled: Path) -> None:
        self.recent: deque[tuple[str, Event]] = deque(maxlen=50)
        self.unwritten: deque[Event] = deque(maxlen=MOST_KEPT)
        self._unfiled = StreamLog(unfiled)

    def announce(self, stream: str, event: Event) -> None:
        self.recent.append((stream, event))
        level = logging.getLevelNamesMapping().get(event.level.upper(), logging.INFO)
        log.log(level, "%s%s", f"{stream}: " if stream else "", event.message)

    def store(self, run: Run) -> None:
        """Gives `run` the events that are waiting."""
        while self.unwritten:
            run.log(EVENTS).write(self.unwritten[0])
            self.unwritten.popleft()
        if self._unfiled.size and run.has_rows:
            _copy(self._unfiled.events, run.log(EVENTS))
            os.truncate(self._unfiled.path, 0)
            self._unfiled = StreamLog(self._unfiled.path)

    def rescue(self, run: Run) -> None:
        """Keeps the warnings and errors of a run that leaves no file."""
        found = [
            event if name == EVENTS else _naming(name, event)
            for name, stream in run.sources.items()
            for event in stream.events
            if event.level != "info"
        ]
        _copy(found[: max(0, MOST_KEPT - len(self._unfiled.events))], self._unfiled)


def _naming(stream: str, event: Event) -> Event:
    return dataclasses.replace(event, message=f"{stream}: {event.message}")


def _copy(events: list[Event], target: StreamLog) -> None:
    """Safe to repeat after a crash."""
    present = set(target.events)
    for event in events:
        if event not in present:
            target.write(event)
    if events:
        target.sync()
