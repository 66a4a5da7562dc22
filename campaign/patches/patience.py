"""Waits of the daemon's that a scenario needs shorter or longer."""

import math

from benchside.hub import runs, syncing
from benchside.service.supervision import child
from campaign.patches import replace


def settle_sooner() -> None:
    """The pool for fsync gains threads only at busy moments, and would be slow to fill."""
    replace(syncing, "AT_ONCE", 2)
    replace(runs, "KEEP_SEALED_S", 3)


def leave_consumers_suspended() -> None:
    replace(child, "OTHERS_SUSPENDED_S", math.inf)
    replace(child, "SILENT_S", math.inf)
