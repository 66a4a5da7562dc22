"""Waits of the daemon's that a scenario needs shorter or longer."""

import math

from benchside.hub import runs
from benchside.service import child
from campaign.patches import replace


def retire_journals_sooner() -> None:
    replace(runs, "KEEP_SEALED_S", 3)


def leave_consumers_suspended() -> None:
    replace(child, "OTHERS_SUSPENDED_S", math.inf)
    replace(child, "SILENT_S", math.inf)
