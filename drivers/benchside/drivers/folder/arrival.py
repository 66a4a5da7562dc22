"""One version of one file, from when it is seen until it is stored or refused."""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from benchside.drivers.folder.scanner import Stamp
from benchside.streams import BenchsideError, Outlet


class Unfinished(BenchsideError):
    """A fault that a file also has while it is being written, so that waiting may cure it."""


class Foreign(BenchsideError):
    """A kind of file that the driver does not read. Said once, however often the file changes."""


class Content(Protocol):
    """What a driver made of a file."""

    @property
    def sha256(self) -> str: ...

    @property
    def doubt(self) -> str:
        """Why the file may be unfinished although it could be read, if there is a reason."""


ContentT = TypeVar("ContentT", bound=Content)


class Version(NamedTuple):
    size: int
    outcome: str  # Its hash, or why it was not stored.


def valid_text(name: str) -> str:
    """A file's name need not be valid Unicode. Its stray bytes are spelt out."""
    return os.fsencode(name).decode(errors="backslashreplace")


def ledger_key(name: str) -> str:
    return f"file:{name}"


def natural_order(name: str) -> list[Any]:
    """A key that sorts "point_2" before "point_10"."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]


@dataclass(eq=False)
class Arrival:
    """A file that is not `watched` is known to be finished, and is judged at once."""

    name: str
    path: Path
    stamp: Stamp
    watched: bool = False
    patience_s: float = 0.0
    changed_at: float = field(default_factory=time.perf_counter)
    longest_pause_s: float = 0.0  # While it grew, with no writer in sight.
    writer_seen: bool = False  # Since the last change.
    not_before: float = 0.0
    unreadable: bool = False
    dismissed: bool = False
    same_as: str = ""  # The hash that it was stored with, if only its date has changed.

    @property
    def quiet_s(self) -> float:
        return time.perf_counter() - self.changed_at

    def change(self, stamp: Stamp) -> None:
        if stamp.size <= self.stamp.size:  # Not carried on but written anew, perhaps every second.
            self.longest_pause_s = 0.0
        elif not self.writer_seen:
            self.longest_pause_s = max(self.longest_pause_s, self.quiet_s)
        self.stamp, self.changed_at = stamp, time.perf_counter()
        self.writer_seen, self.not_before, self.dismissed = False, 0.0, False

    def memo(self, outcome: str) -> dict[str, Any]:
        """The ledger's entry for this version."""
        return {ledger_key(self.name): [*self.stamp, outcome]}

    def is_done(self, out: Outlet) -> bool:
        entry = out.ledger.get(ledger_key(self.name), ())
        return self.dismissed or tuple(entry[:-1]) == self.stamp

    def earlier(self, out: Outlet) -> Version:
        """The version before this one."""
        entry = out.ledger.get(ledger_key(self.name)) if self.watched else None
        return Version(entry[0], entry[-1]) if entry else Version(0, "")

    def load(self, read: Callable[[Path, str], ContentT], out: Outlet) -> ContentT | None:
        """The content, if it is to be stored now. If not, the file is refused or left for later."""
        try:
            content = read(self.path, self.name)
        except OSError as error:
            self.cannot_read(error, out)
            return None
        except BenchsideError as error:
            if not self._put_off(suspect=isinstance(error, Unfinished)):
                self.refuse(error, out)
            return None
        if self._put_off(suspect=bool(content.doubt)):
            return None
        if content.sha256 == self.earlier(out).outcome:
            self.dismissed, self.same_as = True, content.sha256
            return None
        self.warn(content.doubt, out)
        return content

    def warn(self, doubt: str, out: Outlet) -> None:
        if doubt:
            out.event("warning", "doubtful", f"{self.name} is stored, but {doubt}.")

    def refuse(self, error: BenchsideError, out: Outlet) -> None:
        outcome = "foreign" if isinstance(error, Foreign) else "refused"
        if outcome == "foreign" and self.earlier(out).outcome == "foreign":
            self.dismissed = True
        else:
            out.event("error", "refused", str(error), remember=self.memo(outcome))

    def cannot_read(self, error: OSError, out: Outlet) -> None:
        """A lock or a lost share is no fault of a watched file, so it is tried again and again."""
        message = f"{self.name} cannot be read: {error.strerror or error}."
        if not self.watched:
            out.event("error", "refused", message)
        elif self.quiet_s >= self.patience_s and not self.unreadable:
            self.unreadable = True
            out.event("warning", "unreadable", f"{message} It will be taken as soon as it can be.")
        self.not_before = time.perf_counter() + min(self.quiet_s, self.patience_s)

    def _put_off(self, *, suspect: bool) -> bool:
        """Whether what was just read proves nothing yet."""
        if not self.watched:
            return False
        try:
            if Stamp.of(self.path.stat()) != self.stamp:
                return True
        except OSError:
            return True
        if suspect and self.quiet_s < self.patience_s:
            self.not_before = self.changed_at + self.patience_s
            return True
        return False
