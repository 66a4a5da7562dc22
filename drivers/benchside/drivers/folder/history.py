"""Tells the files that were there before the very first start from those saved since."""

import hashlib
import os
import time
from collections.abc import Mapping
from pathlib import Path

from benchside.drivers.folder.arrival import ledger_key, valid_text
from benchside.drivers.folder.scanner import Stamp
from benchside.streams import Outlet

FILE_CLOCK_TICK_NS = 20_000_000  # Files are dated by a coarser clock than time.time_ns.
HOUR_NS = 3600 * 10**9
SUMMER_TIME_NS = (0, -HOUR_NS, HOUR_NS)  # FAT disks and old servers shift every file's date.


def _fingerprint(name: str, size: int, modified_ns: int) -> int:
    """Keeps the ledger small where a folder holds years of files."""
    text = os.fsencode(f"{name}/{size}/{modified_ns}")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)


def _mount_of(folder: Path) -> str:
    folder = Path(os.path.realpath(folder))
    return str(next(filter(os.path.ismount, (folder, *folder.parents)), folder.anchor))


class History:
    """Old files are remembered one by one: no date can tell them from an old file copied in."""

    def __init__(self, folder: Path, out: Outlet) -> None:
        self._path = folder
        self._folder = valid_text(str(folder))
        self._out = out
        self._old = set(out.ledger.get("old files", ()))
        # The daemon starts a second or two before its drivers do, and the user may be quicker.
        started_ns = os.environ.get("BENCHSIDE_STARTED_NS")
        now_ns = int(started_ns) - FILE_CLOCK_TICK_NS if started_ns else time.time_ns()
        self._since_key = f"watched since:{self._folder}"
        self._since_ns: int = out.ledger.get(self._since_key, now_ns)

    def memo(self) -> dict[str, int]:
        """Keeps the time of the first start, for a folder that could not be seen then."""
        return {self._since_key: self._since_ns}

    def is_old(self, name: str, stamp: Stamp) -> bool:
        # A later date may be that of a file which is written over every hour.
        shifts = SUMMER_TIME_NS if stamp.modified_ns < self._since_ns else (0,)
        return bool(self._old) and any(
            _fingerprint(name, stamp.size, stamp.modified_ns + shift) in self._old
            for shift in shifts
        )

    def looks_taken(self, name: str, stamp: Stamp) -> bool:
        """Whether it has the size and date that it was taken with, give or take summer time."""
        size, modified_ns, *_ = self._out.ledger.get(ledger_key(valid_text(name)), (-1, 0))
        return size == stamp.size and stamp.modified_ns - modified_ns in SUMMER_TIME_NS

    def lost_mount(self) -> str:
        """Where the folder's share or disk used to be mounted, if it no longer is."""
        mount = str(self._out.ledger.get("mount", "")) if self._is_begun() else ""
        return "" if not mount or os.path.ismount(mount) else valid_text(mount)

    def begin(self, files: Mapping[str, Stamp], *, take_existing: bool) -> None:
        """Notes where the folder is mounted and, at the first sight of it, which files are old."""
        ledger, mount = self._out.ledger, _mount_of(self._path)
        if self._is_begun() and ledger.get("mount") == mount:
            return
        if lost := self.lost_mount():
            message = f"Nothing is mounted on {lost} any more, but it holds files of its own."
            self._out.event("warning", "unmounted", message)
        # What seemed an empty folder at the very first start may have been a bare mount point.
        first_sight = not self._is_begun() or ledger.get("began empty", False)
        old = self._old_among(files) if first_sight else []
        self._old.update(old)
        message = f"Watching {self._folder}."
        if old and not take_existing:
            count = "1 file that was" if len(old) == 1 else f"{len(old):,} files that were"
            message += f" Passed over {count} there already; take_existing = true takes them too."
        memo = self.memo() | {
            "folder": self._folder,
            "mount": mount,
            "began empty": first_sight and not files,
            "old files": sorted(self._old),
        }
        self._out.event("info", "watching", message, remember=memo)

    def _is_begun(self) -> bool:
        return bool(self._out.ledger.get("folder") == self._folder)

    def _old_among(self, files: Mapping[str, Stamp]) -> list[int]:
        # A folder that holds files we know has only moved, or has another drive letter.
        if any(self.looks_taken(*file) or self.is_old(*file) for file in files.items()):
            return []
        return [
            _fingerprint(name, stamp.size, stamp.modified_ns)
            for name, stamp in files.items()
            if max(stamp.modified_ns, stamp.changed_ns) < self._since_ns
        ]
