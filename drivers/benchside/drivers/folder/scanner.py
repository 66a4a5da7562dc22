"""Finds new and changed files by polling, at a cost that hardly grows with the folder.

Change notifications would be cheaper still, but they miss events on network shares.
"""

import errno
import math
import os
import stat
import sys
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchside.drivers.folder.settings import FolderSettings, is_ignored

RECENT_FILES = 8  # Looked at in every scan, since some programs save under one name each time.
FOLDERS_PER_SCAN = 150
HURRY_S = 5.0
RETRY_S = 5.0
SHORT_PATH = 240
TURN_S = 0.01  # On a slow share, the most that one scan spends on files or folders at rest.

_GONE = (FileNotFoundError, NotADirectoryError)


class Stamp(NamedTuple):
    """Changes whenever a file does. A copy keeps `modified_ns` but gets a new `changed_ns`."""

    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Remounted(OSError):
    """The folder is on another filesystem than when the scanner first saw it."""


@dataclass
class _Listing:
    marks: dict[str, int] = field(default_factory=dict)
    modified_ns: int = -1
    not_before: float = 0.0
    due: float = 0.0


def _mark(entry: os.DirEntry[str]) -> int:
    """Whatever a listing tells for free that shows a name to have been given to another file."""
    return (
        entry.stat(follow_symlinks=False).st_mtime_ns if sys.platform == "win32" else entry.inode()
    )


def _turn(waiting: list[str], everyone: Collection[str], count: int) -> Iterator[str]:
    """The next `count` of `everyone`, who take turns. `waiting` holds the rest of this round."""
    if not waiting:
        waiting.extend(everyone)
    deadline = time.perf_counter() + TURN_S
    for _ in range(min(count, len(waiting))):
        yield waiting.pop()
        if time.perf_counter() > deadline:
            return


class Scanner:
    """Keeps `files` up to date. Names are paths from the folder; those of folders end in "/"."""

    def __init__(self, settings: FolderSettings) -> None:
        self.settings = settings
        self.files: dict[str, Stamp] = {}
        self.unreadable: dict[str, OSError] = {}
        self._root = os.path.join(settings.folder, "")  # noqa: PTH118
        self._device: int | None = None
        self._listings = {"": _Listing()}
        self._changed: set[str] = set()
        self._recent: deque[str] = deque(maxlen=RECENT_FILES)
        self._waiting_files: list[str] = []
        self._waiting_folders: list[str] = []
        self._waiting_failed: list[str] = []
        self._hurry_until = 0.0

    def scan(self, closely: Iterable[str] = ()) -> set[str]:
        """The files that came, changed or went since the last scan.

        Those named in `closely` are sure to be looked at. Raises `OSError` if the folder is gone.
        """
        self._changed = set()
        active = {name[: name.rfind("/") + 1] for name in self._recent}
        for folder in {"", *active}:
            self._visit(folder)
        for folder in _turn(self._waiting_folders, self._listings, FOLDERS_PER_SCAN):
            if folder and folder not in active:
                self._visit(folder)
        failed = [name for name in self.unreadable if not name.endswith("/")]
        for name in {*closely, *self._recent, *_turn(self._waiting_failed, failed, RECENT_FILES)}:
            self._look(name)
        self._sweep()
        # Last of all, so that files which went with their share are never said to be deleted.
        device = os.stat(self._root).st_dev  # noqa: PTH116
        if self._device not in (None, device):
            raise Remounted(errno.ESTALE, "it was mounted anew")
        self._device = device
        return self._changed

    def path(self, name: str) -> str:
        """In a form that Windows takes however long it is."""
        path = self._root + name
        if sys.platform != "win32" or len(path) < SHORT_PATH or path.startswith("\\\\?"):
            return path
        path = os.path.abspath(path)  # noqa: PTH100
        return rf"\\?\UNC{path[1:]}" if path.startswith("\\\\") else rf"\\?\{path}"

    def _sweep(self) -> None:
        """Writing over a file leaves no trace on its folder, so each file gets a look in turn."""
        count, known = len(self.files), len(self._changed)
        if time.perf_counter() > self._hurry_until:
            count = math.isqrt(count) * 2 // 3 + 1
        for name in _turn(self._waiting_files, self.files, count):
            self._look(name)
        if len(self._changed) > known:  # Whoever wrote over one file is likely to go on.
            self._hurry_until = time.perf_counter() + HURRY_S

    def _visit(self, folder: str) -> None:
        if (listing := self._listings.get(folder)) is None:
            return
        try:
            modified_ns = os.stat(self.path(folder)).st_mtime_ns  # noqa: PTH116
            now = time.perf_counter()
            if now >= (listing.due if modified_ns == listing.modified_ns else listing.not_before):
                self._list(folder, listing, modified_ns)
                self.unreadable.pop(folder, None)
        except OSError as error:
            if not folder:
                raise
            if isinstance(error, _GONE):
                del self._listings[folder]
                self.unreadable.pop(folder, None)
                self._forget(folder.removesuffix("/"))
            else:
                self.unreadable[folder] = error

    def _list(self, folder: str, listing: _Listing, modified_ns: int) -> None:
        started = time.perf_counter()
        with os.scandir(self.path(folder)) as entries:
            marks = {entry.name: _mark(entry) for entry in entries}
        before, listing.marks = listing.marks, marks
        fresh = [name for name, mark in marks.items() if before.get(name) != mark]
        now = time.perf_counter()
        listing.not_before = now + (now - started)
        # A folder's time is coarse, and a share may not keep it at all. So list once more soon
        # after a change, and now and then without one.
        rest_s = max(1.0, 200 * (now - started) * len(self._listings))
        listing.due = now + (0.25 if modified_ns != listing.modified_ns else min(rest_s, 600))
        listing.modified_ns = modified_ns
        for name in fresh:
            if not is_ignored(name):
                self._look(folder + name)

    def _look(self, name: str) -> None:
        try:
            status = os.stat(self.path(name))  # noqa: PTH116
        except _GONE:
            self._forget(name)
            return
        except OSError as error:  # A failing share or disk, which says nothing about the file.
            self.unreadable[name] = error
            return
        self.unreadable.pop(name, None)
        if stat.S_ISREG(status.st_mode):
            stamp, before = Stamp.of(status), self.files.get(name)
            if stamp != before and (before or self.settings.selects(name)):
                self.files[name] = stamp
                self._changed.add(name)
                if name not in self._recent:
                    self._recent.append(name)
        elif (
            stat.S_ISDIR(status.st_mode)
            and self.settings.subfolders
            and not Path(self.path(name)).is_symlink()  # It may lead back up the tree.
        ):
            self._listings.setdefault(f"{name}/", _Listing())
            self._visit(f"{name}/")

    def _forget(self, name: str) -> None:
        """Leaves no trace of `name`, so that it is found again if it was only out of reach."""
        start = name.rfind("/") + 1
        if (listing := self._listings.get(name[:start])) and name[start:] in listing.marks:
            del listing.marks[name[start:]]
            listing.due = min(listing.due, time.perf_counter() + RETRY_S)
        self.unreadable.pop(name, None)
        if self.files.pop(name, None):
            self._changed.add(name)
