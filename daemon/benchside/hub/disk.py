"""The recording folder's disk: the floor of free space, its faults, and the alarm for both."""

import errno
import os
import shutil

from benchside.hub.run import Run
from benchside.hub.runs import Runs
from benchside.journal.plan import OPERATOR_STREAMS
from benchside.journal.space import file_bytes
from benchside.streams.files import patiently, whole_file
from benchside.streams.outlet import BLOCK_BYTES

ENDING_BYTES = 2**20  # For ending a run: the last records of its streams, and the next run's start.
MOST_RESULTS_DUE_BYTES = 250 * 10**6  # So that a stage that is stuck cannot claim the whole disk.
COPIES = 2  # Of each row: one in the journal, and one in the file.
FULL = "the disk is full"


class Disk:
    """Keeps enough free to seal all that is unsealed, and the configured floor on top of that.

    While there is an `alarm`, sources are held up. `cause` says why, as the end of a sentence.
    """

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.alarm = self.cause = ""
        self.fault = False  # Whether it refuses writes, as opposed to being short of room.
        self.free = self.room = 0
        self.failed_syncs: list[OSError] = []  # Added to by another thread.
        self._held_bytes = 0  # The largest write that was held up since the last check.
        self._folder = runs.folders.runs
        self._claim = runs.folders.state / "session"
        if not self._is_ours():
            with whole_file(self._claim, replace=True) as partial:
                partial.write_bytes(b"%d" % runs.session)
        self._measure(0)

    def affords(self, size: int) -> bool:
        return not self.alarm and self.room >= COPIES * size

    def spend(self, size: int) -> None:
        """Accounts for a write that is about to happen."""
        self.room -= COPIES * size
        # Before a large write, in case somebody else has taken the room since the last check.
        if (self.room < 0 or size > ENDING_BYTES) and not self.alarm:
            self._measure(size)
        if self.alarm:
            self._held_bytes = max(self._held_bytes, size)

    def fail(self, error: OSError) -> None:
        self.fault = True
        if not self._is_ours():
            self.runs.is_gone = True
            self._raise_alarm("the recording folder is gone", "is gone", "it is back")
        elif error.errno in (errno.ENOSPC, errno.EDQUOT):
            self._raise_alarm(FULL, "has no space left", "there is room")
        else:
            why = f"cannot be written ({error.strerror or error})"
            self._raise_alarm(f"the recording folder {why}", why, "that is put right")

    def check(self) -> None:
        """Ends the alarm if its cause has passed. Raises `OSError` if a fault has not."""
        held_bytes, self._held_bytes = self._held_bytes, 0
        if not self._is_ours():
            raise FileNotFoundError(self._claim)
        self.runs.retire(at_once=self.fault)
        errors = [self.failed_syncs.pop() for _ in range(len(self.failed_syncs))]
        if errors and not self.runs.is_gone:
            self.fail(errors[0])
        if self.fault:
            self._try_writing(min(held_bytes, 2 * BLOCK_BYTES))
            self._take_stock()
            logs = (log for run in self._unsealed() for log in run.sources.values())
            self.fault = bool(errors) or any(log.is_in_doubt for log in logs)
        if not self.fault:
            self._measure(held_bytes)

    def _take_stock(self) -> None:
        """After a fault, the disk may hold less than it did, and stages may have failed to read."""
        live, was_gone = self.runs.live, self.runs.is_gone
        doubted = [run for run in self._unsealed() if was_gone or not run.is_intact]
        if was_gone and live and live.is_intact:
            self.runs.roll_over("The recording folder was gone.")
        for run in doubted:
            self.runs.recover(run.info.number)
        self.runs.is_gone = False

    def _measure(self, incoming_bytes: int) -> None:
        floor = round(self.runs.plan.recording.min_free_mb * 1e6)
        sealing = sum(map(_sealing_bytes, self._unsealed()))
        needed = floor + sealing + ENDING_BYTES + COPIES * incoming_bytes
        if self.cause == FULL:
            # Or a disk just at its floor would make one tiny file after another.
            needed += floor // 10 + ENDING_BYTES
        self.free = shutil.disk_usage(self._folder).free
        if self.free < needed:  # Sealed runs' journals are kept only for readers that lag.
            self.runs.retire(at_once=True)
            self.runs.delete_spent()
            self.free = shutil.disk_usage(self._folder).free
        self.room = self.free - needed
        if self.room < 0:
            state = f"has {self.free / 1e6:,.0f} MB free and needs {needed / 1e6:,.0f} MB"
            self._raise_alarm(FULL, state, "there is room")
            sources = self.runs.live.sources if self.runs.live else {}
            if any(log.rows for name, log in sources.items() if name not in OPERATOR_STREAMS):
                self.runs.roll_over("The disk was full.")
        elif self.alarm:
            self.alarm = self.cause = ""
            self.runs.event("info", "disk", "The disk can be recorded to again.")

    def _raise_alarm(self, cause: str, state: str, remedy: str) -> None:
        if cause != self.cause:
            self.cause = cause
            self.alarm = f"Recording is held up: {self._folder} {state}. It goes on once {remedy}."
            self.runs.event("error", "disk", self.alarm)

    def _is_ours(self) -> bool:
        """Not so on a bare mount point, or in a folder that another daemon has made anew."""
        try:
            return self._claim.read_bytes() == b"%d" % self.runs.session
        except PermissionError:
            return True
        except OSError:
            return False

    def _try_writing(self, size: int) -> None:
        trial = self._claim.with_name("trial")
        try:
            patiently(trial.write_bytes, os.urandom(size + 4096))  # Zeros may need no room.
        finally:
            patiently(trial.unlink, missing_ok=True)

    def _unsealed(self) -> list[Run]:
        return [run for run in self.runs.all.values() if not run.info.sealed]


def _sealing_bytes(run: Run) -> int:
    """For its file, and for the results still due, each taken to be as large as its input."""
    due: dict[str, int] = {}
    for name, stage in run.plan.stages.items():
        if not (run.is_over(name) and run.state != "recovering"):
            given = run.logs[stage.input].size if stage.input in run.logs else 0
            due[name] = due.get(stage.input, 0) + max(0, given - run.lags[name].consumed)
    return file_bytes(run.logs.values()) + COPIES * min(sum(due.values()), MOST_RESULTS_DUE_BYTES)
