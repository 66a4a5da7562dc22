"""The `replay` driver: one stream of an earlier run, played as if it were being measured."""

import os
import time
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from benchside.recording.checksums import refuse_damaged
from benchside.recording.reader import StoredRun, open_run
from benchside.recording.stored import StoredSegment
from benchside.streams import Array, BenchsideError, Outlet, Status
from benchside.streams.driver import Driver, Finding
from benchside.streams.errors import suggest
from benchside.streams.operator import DECISIONS, MARKS
from benchside.streams.settings import ConfigPath, Settings

TICK_S = 0.02
RETRY_S = 5
LONGEST_WAIT_S = 60
STARTED, CLOSED, ROW = "replay started", "segments replayed", "rows replayed"


class ReplaySettings(Settings):
    file: ConfigPath = Field(description="The earlier run.")
    stream: str = Field(default="", description="Which stream to play, if it recorded several.")
    speed: float = Field(default=1.0, gt=0, description="Times the original speed.")


class Replay(Driver[ReplaySettings]):
    """Plays one stream of an earlier run. Rows keep their times, whatever the speed.

    Each source is a process of its own. They keep in step by all counting from the daemon's start.
    """

    resumes = True

    def check(self) -> Iterator[Finding]:
        path = self.settings.file
        try:
            refuse_damaged(path)
            with open_run(path) as run:
                stream = self._stream(run)
                rows = sum(segment.rows for segment in run[stream])
            yield Finding(True, f'{path} has "{stream}" to play. Rows: {rows:,}.')
        except BenchsideError as error:
            yield Finding(False, str(error))
        except OSError as error:
            yield Finding(False, f"{path} cannot be played: {error.strerror}.")

    def run(self, out: Outlet) -> None:
        started_ns = int(os.environ.get("BENCHSIDE_STARTED_NS") or time.time_ns())
        while not (finding := next(self.check())).ok:
            if out.detail != finding.message:
                out.event("error", "driver", finding.message)
                out.report("waiting", finding.message)
            if not out.wait(RETRY_S):
                return
        with open_run(self.settings.file) as run:
            stream = self._stream(run)
            # Each start of the daemon plays from the beginning, but a restarted process goes on.
            if out.ledger.get(STARTED) != started_ns:
                if out.layout is not None:
                    out.close(Status.ABANDONED, "The daemon died during the replay.")
                out.last_time_ns = 0
                what = f'Playing "{stream}" of {run.path.name} at {self.settings.speed:g}× speed.'
                out.event("info", "replay", what, remember={STARTED: started_ns, CLOSED: 0, ROW: 0})
            pace = _Pace(run.first_time_ns, started_ns, self.settings.speed)
            segments, closed = [s for s in run[stream] if s.rows], out.ledger[CLOSED]
            for number, segment in enumerate(segments[closed:], closed + 1):
                out.report("playing", f"{run.path.name}, segment {number} of {len(segments)}")
                if not _play(segment, out, pace):
                    return
                # Here no further run will hold the rest.
                status = Status.STOPPED if segment.status == Status.CONTINUED else segment.status
                out.close(status, segment.reason, remember={CLOSED: number, ROW: 0})

    def _stream(self, run: StoredRun) -> str:
        playable = [n for n in run if any(s.rows and "time" in s.layout.fields for s in run[n])]
        recorded = [n for n in playable if n in run.sources and n not in (MARKS, DECISIONS)]
        asked = self.settings.stream
        if asked in playable or (not asked and len(recorded) == 1):
            return asked or recorded[0]
        problem = f'has no rows of "{asked}"' if asked else "recorded several streams: set `stream`"
        raise BenchsideError(f"{run.path} {problem}. {suggest(asked, playable)}")


class _Pace:
    """Tells when each row is due. The run's first row was due when the daemon started."""

    def __init__(self, first_ns: int, started_ns: int, speed: float) -> None:
        self._first_ns, self._speed = first_ns, speed
        self._started_s = time.perf_counter() - (time.time_ns() - started_ns) / 1e9

    def due_s(self, times: Array) -> Array:
        """On the clock of `time.perf_counter`."""
        return np.asarray(self._started_s + (times - self._first_ns) / 1e9 / self._speed)


def _play(segment: StoredSegment, out: Outlet, pace: _Pace) -> bool:
    """Pushes the rows that are not yet played. Returns False if the driver is asked to finish."""
    for block in segment.blocks(out.ledger[ROW]):
        due_s, sent = pace.due_s(block["time"]), 0
        while sent < block.rows:
            wait_s = due_s[sent] - time.perf_counter()
            if not out.wait(float(np.clip(wait_s, TICK_S, LONGEST_WAIT_S)) if wait_s > 0 else 0):
                return False
            if (due := int(np.searchsorted(due_s, time.perf_counter(), "right"))) > sent:
                if out.layout is None:
                    out.open(segment.layout)
                played = {ROW: out.ledger[ROW] + due - sent}
                out.push(block.take(slice(sent, due)), remember=played)
                sent = due
    return True
