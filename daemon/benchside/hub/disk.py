"""The floor of free space."""

import shutil

from benchside.hub.runs import Runs


class Disk:
    """Keeps enough free to seal all that is unsealed, and the configured floor on top of that."""

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.alarm = ""
        self.free = self.room = 0
        self.measure()

    def measure(self) -> None:
        folder, floor = self.runs.folders.runs, round(self.runs.plan.recording.min_free_mb * 1e6)
        unsealed = sum(run.size for run in self.runs.all.values() if not run.info.sealed)
        self.free = shutil.disk_usage(folder).free
        self.room = self.free - unsealed - floor
        if self.room < 0 and not self.alarm:
            self.alarm = (
                f"Recording is held up: {folder} has {self.free / 1e6:,.0f} MB free and needs "
                f"{(unsealed + floor) / 1e6:,.0f} MB. It goes on once there is room."
            )
            self.runs.event("error", "disk", self.alarm)
            if self.runs.live and self.runs.live.has_rows:
                self.runs.roll_over("The disk was full.")
        elif self.room > floor / 10 and self.alarm:
            self.alarm = ""
            self.runs.event("info", "disk", "There is room on the disk again.")

    def spend(self, size: int) -> None:
        """Accounts for a write between two measurements."""
        self.room -= 2 * size  # Once in the journal, and once more in the file.
        if self.room < 0 and not self.alarm:
            self.measure()
