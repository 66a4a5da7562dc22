"""The processes that do a batch's jobs on one machine, be it this one or a cluster's.

Each has one job at a time. So a death is blamed on the right file, and never reaches Dask's own
worker. They are subprocesses since that worker may not have children through multiprocessing.
"""

import contextlib
import os
import subprocess
import sys
import threading
from pathlib import Path

from benchside.cli.batch import worker
from benchside.cli.batch.jobs import Job, Outcome
from benchside.service.supervision.spawning import describe_exit, thread_limits


def attempt(job: Job, scratch: Path) -> Outcome:
    """May be called from any number of threads, each of which then gets a process."""
    return _crew(scratch).attempt(job)


def dismiss(scratch: Path) -> None:
    _crew(scratch).dismiss()


class _Crew:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.all: list[subprocess.Popen[bytes]] = []
        self.idle: list[subprocess.Popen[bytes]] = []
        self.is_dismissed = False
        self.lock = threading.Lock()

    def attempt(self, job: Job) -> Outcome:
        """A first death may be no fault of the file's, as when memory ran short."""
        line, how = job.to_line(), "was stopped"
        for fresh in (False, True):
            if (process := self._hire(fresh=fresh)) is None:
                break
            assert process.stdin
            assert process.stdout
            with contextlib.suppress(OSError, ValueError):  # It died, or was dismissed.
                process.stdin.write(line)
                process.stdin.flush()
                outcome = Outcome.from_line(process.stdout.readline())
                self.idle.append(process)
                return outcome
            how = _death(process.wait())
            _close(process)
        return Outcome(status="failed", remarks=f"The process that analyzed it {how}, twice.")

    def dismiss(self) -> None:
        with self.lock:
            self.is_dismissed = True
        while self.all:
            process = self.all.pop()
            process.kill()
            process.wait()
            _close(process)

    def _hire(self, *, fresh: bool) -> subprocess.Popen[bytes] | None:
        with self.lock:
            if self.is_dismissed:
                return None
            if self.idle and not fresh:
                return self.idle.pop()
            process = subprocess.Popen(
                # With -P, nothing is imported from the current folder, which may be anybody's data.
                [sys.executable, "-P", "-m", worker.__name__, self.scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | thread_limits(1),
                # Out of reach of Ctrl-C, which would otherwise count as a death.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            self.all.append(process)
            return process


_crews: dict[Path, _Crew] = {}


def _crew(scratch: Path) -> _Crew:
    return _crews.setdefault(scratch, _Crew(scratch))


def _close(process: subprocess.Popen[bytes]) -> None:
    for pipe in filter(None, (process.stdin, process.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()


def _death(code: int) -> str:
    if code == worker.STUCK_EXIT:
        return f"made no progress for {worker.PATIENCE_S // 60} minutes"
    return describe_exit(code)
