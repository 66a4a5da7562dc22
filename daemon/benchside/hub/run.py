"""A run as the hub sees it, from recording until its journal is deleted."""

from typing import Literal

from benchside.hub.lag import Lag
from benchside.journal.log import StreamLog
from benchside.journal.plan import EVENTS, OPERATOR_STREAMS
from benchside.journal.run import Journal
from benchside.streams import Status

State = Literal["recording", "finishing", "recovering", "ready", "sealed"]


class Run:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.info = journal.info
        self.plan = journal.info.plan
        # A recovered run's stages are computed afresh, by a process that writes their files itself.
        names = journal.sources() if self.info.recovered else journal.streams()
        self.logs = {name: StreamLog(journal.path(name)) for name in names}
        self.first_rows_ns = self.info.started_ns if self.has_rows else 0
        self.sealed_ns = 0
        self.lags = {name: Lag() for name in self.plan.stages}
        self.stage_writers: dict[str, int] = {}
        self.was_damaged = False  # It was recovered although the daemon had not died.
        self.obstacle = ""  # Why the recorder last failed to seal it.
        self.was_tried = False  # The recorder has failed at it, and not before the stop began.

    @property
    def sources(self) -> dict[str, StreamLog]:
        """A copy, which another thread may ask for."""
        return {name: log for name, log in list(self.logs.items()) if name not in self.plan.stages}

    @property
    def has_rows(self) -> bool:
        return any(log.rows for log in self.sources.values())

    @property
    def size(self) -> int:
        return sum(log.size for log in self.logs.values())

    @property
    def awaits_source(self) -> bool:
        return any(log.open_segment for log in self.sources.values())

    @property
    def is_intact(self) -> bool:
        return self.journal.folder.exists() and not any(
            map(StreamLog.has_shrunk, self.logs.values())
        )

    @property
    def state(self) -> State:
        """A "recovering" run needs its stages computed again; a "ready" one only its file."""
        if self.info.sealed:
            return "sealed"
        if not self.info.ended_ns:
            return "recording"
        stages = self.plan.stages if self.has_rows else {}
        if not all(map(self.is_over, [*self.sources, *stages])):
            return "finishing"
        stale = stages and self.info.recovered and not self.info.recomputed
        return "recovering" if stale else "ready"

    def log(self, stream: str) -> StreamLog:
        if stream not in self.logs:
            self.logs[stream] = StreamLog(self.journal.path(stream))
        return self.logs[stream]

    def is_over(self, stream: str) -> bool:
        """Whether the hub will take nothing more for `stream` in this run."""
        if stream in self.logs:
            return self.logs[stream].ended
        awaited = stream in self.plan.stages and not (self.info.recovered or self.info.sealed)
        return bool(self.info.ended_ns) and not awaited

    def split(self, status: Status, reason: str) -> None:
        """Closes the continuous segments. Their writers open new ones when they next have rows."""
        for log in self.sources.values():
            if log.open_segment and log.open_segment.layout.continuous:
                log.interrupt(status, reason)

    def end(self, now_ns: int, status: Status, reason: str) -> None:
        self.split(status, reason)
        self.journal.update(ended_ns=max(now_ns, self.info.started_ns), end_reason=reason)
        self.end_sources()

    def end_sources(self) -> None:
        """Ends each source's stream, absent ones too, except where a file is still coming in."""
        for name in {*self.plan.sources, *self.sources, *OPERATOR_STREAMS, EVENTS}:
            if not self.log(name).open_segment:
                self.log(name).finish(Status.COMPLETE, "")
