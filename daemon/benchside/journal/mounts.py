"""Telling a disk that is not mounted from a folder that has yet to be made."""

import re
from pathlib import Path

from benchside.journal.folders import Folders
from benchside.streams import BenchsideError

EXPECTED = Path("/etc/fstab")
MOUNTED = Path("/proc/self/mounts")


def refuse_bare_mount_point(folders: Folders) -> None:
    """Only Linux leaves a folder that can be written to where a disk ought to be."""
    if folders.state.exists() or not (EXPECTED.exists() and MOUNTED.exists()):
        return
    for point in _mount_points(EXPECTED) - _mount_points(MOUNTED):
        if point != Path("/") and folders.runs.resolve().is_relative_to(point):
            raise BenchsideError(
                f"{folders.runs} belongs on the disk that {EXPECTED} puts at {point}, "
                "which is not mounted. Mount it, or record elsewhere."
            )


def _mount_points(table: Path) -> set[Path]:
    fields = re.findall(r"^[ \t]*[^#\s]\S*[ \t]+(/\S*)", table.read_text("utf-8", "replace"), re.M)
    return {Path(field.replace(r"\040", " ")).resolve() for field in fields}
