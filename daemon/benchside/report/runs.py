"""A run's file, held open while a report is made of it."""

import functools
from datetime import datetime

from benchside.recording import StoredRun
from benchside.streams.operator import DECISIONS, MARKS
from benchside.views import stored_run


class Run:
    """`name` tells it from the others in the same report."""

    def __init__(self, file: StoredRun, name: str) -> None:
        self.file, self.name, self.plan = file, name, file.plan
        self.data = stored_run(file)
        self.parts, self.segment_name = self.data.parts, self.data.segment_name

    @functools.cached_property
    def sources(self) -> list[str]:
        """Those that have rows, apart from the operator's."""
        names = (name for name in self.file.sources if name not in (MARKS, DECISIONS))
        return [name for name in names if self.rows(name)]

    def rows(self, stream: str) -> int:
        return sum(part.rows for part in self.parts(stream))

    def clock(self, time_ns: int) -> str:
        """In the run's time zone, with the date if that is not the day on which it began."""
        when = datetime.fromtimestamp(max(time_ns, 0) / 1e9, self.file.started.tzinfo)
        return f"{when:%H:%M:%S}" if when.date() == self.file.started.date() else f"{when:%F %T}"
