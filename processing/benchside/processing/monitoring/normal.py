"""The rows of a warm-up, kept on disk so that no later run takes a drifted process for normal."""

import time
from dataclasses import dataclass
from pathlib import Path

from benchside.processing.store import Format
from benchside.streams import Array

# Older rows are those of a run that is being analyzed again, and say nothing of the present.
LIVE_WITHIN_NS = 3600 * 10**9


@dataclass(frozen=True, eq=False)
class Normal:
    rows: Array
    axis: Array
    first_ns: int
    last_ns: int

    @staticmethod
    def load(path: Path) -> "Normal | None":
        return NORMAL_FILE.load(path) if path.exists() else None

    def keep(self, path: Path) -> None:
        if not path.exists() and abs(time.time_ns() - self.last_ns) < LIVE_WITHIN_NS:
            path.parent.mkdir(parents=True, exist_ok=True)
            NORMAL_FILE.save(self, path)


NORMAL_FILE = Format("normal", 1, (Normal,), "Delete it, and the monitor learns the normal anew.")
