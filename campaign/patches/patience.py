"""Waits of the daemon's that a scenario needs shorter or longer."""

import math

from benchside.hub import runs
from benchside.service import child


def retire_journals_sooner() -> None:
    runs.KEEP_SEALED_S = 3


def leave_consumers_suspended() -> None:
    child.OTHERS_SUSPENDED_S = child.SILENT_S = math.inf
