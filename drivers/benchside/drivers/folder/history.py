"""Tells the files that were there before the very first start from those saved since."""

import hashlib
import os
import time
from collections.abc import Mapping
from pathlib import Path

from benchside.drivers.folder.arrival import ledger_key, printable
from benchside.drivers.folder.scanner import Stamp
from benchside.streams import Outlet

FILE_CLOCK_TICK_NS = 20_000_000  # Files are dated by a coarser clock than time.time_ns.


def _fingerprint(name: str, stamp: Stamp) -> int:
    """Keeps the ledger small where a folder holds years of files."""
    text = os.fsencode(f"{name}/{stamp.size}/{stamp.modified_ns}")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)


class History:
    """Old files are remembered one by one: no date can tell them from an old file copied in."""

    def __init__(self, folder: Path, out: Outlet) -> None:
        self._folder = printable(str(folder))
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
        return bool(self._old) and _fingerprint(name, stamp) in self._old

    def begin(self, files: Mapping[str, Stamp], *, take_existing: bool) -> None:
        """Notes which of `files` are old, if this is the first sight of the folder."""
        if self._out.ledger.get("folder") == self._folder:
            return
        # A folder that holds files we know has only moved, or has another drive letter.
        moved = any(self._is_known(name, stamp) for name, stamp in files.items())
        old = [
            _fingerprint(name, stamp)
            for name, stamp in files.items()
            if not moved and max(stamp.modified_ns, stamp.changed_ns) < self._since_ns
        ]
        self._old.update(old)
        message = f"Watching {self._folder}."
        if old and not take_existing:
            count = "1 file that was" if len(old) == 1 else f"{len(old):,} files that were"
            message += f" Passed over {count} there already; take_existing = true takes them too."
        memo = {"folder": self._folder, "old files": sorted(self._old)}
        self._out.event("info", "watching", message, remember=memo)

    def _is_known(self, name: str, stamp: Stamp) -> bool:
        entry = self._out.ledger.get(ledger_key(printable(name)), ())
        return tuple(entry[:2]) == stamp[:2] or self.is_old(name, stamp)
