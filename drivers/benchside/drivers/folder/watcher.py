"""Decides which files of a folder are still to be taken, and when each has come to rest."""

import errno
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchside.drivers.folder.arrival import Arrival, natural_order, valid_text
from benchside.drivers.folder.history import History
from benchside.drivers.folder.presence import Presence
from benchside.drivers.folder.scanner import Remounted, Scanner
from benchside.drivers.folder.settings import FolderSettings
from benchside.drivers.folder.writers import being_written
from benchside.streams import Outlet
from benchside.streams.memory import return_freed_memory

POLL_S = 0.05
IDLE_POLL_S = 0.15  # While no file is waiting.
SETTLE_S = 0.2
HELD_OPEN_S = 60.0  # Some programs never close a file that they have saved.
BATCH_S = 0.25  # Then look at the folder again, however many files are waiting.
SLOWEST_LOOK_S = 5.0
OLD_FILES_AT_ONCE = 100
REDATED_AT_ONCE = 1000


class Watcher:
    """Use as `while watcher.poll(): for arrival in watcher.due(): ...`.

    An arrival is offered again and again until its `memo` is in the outlet's ledger.
    """

    def __init__(self, settings: FolderSettings, out: Outlet) -> None:
        self.settings = settings
        self.missing = False
        self._out = out
        self._history = History(settings.folder, out)
        self._presence = Presence(settings.folder, out)
        self._scanner: Scanner | None = None
        self._new: dict[str, Arrival] = {}
        self._old: dict[str, Arrival] = {}
        self._old_waiting: list[str] = []
        self._redated: list[Arrival] = []
        self._warned = False
        self._polled_at = self._began_at = 0.0

    def poll(self) -> bool:
        """Waits a moment and looks at the folder. Returns False when the driver should finish."""
        pause_s = POLL_S if (was_busy := self._is_busy()) else IDLE_POLL_S
        if not self._out.wait(max(0.0, self._polled_at + pause_s - time.perf_counter())):
            return False
        self._began_at = time.perf_counter()
        self._drop_done()
        if was_busy and not self._is_busy():
            return_freed_memory()
        try:
            self._scanner, changed = self._scan()
        except OSError as error:
            self._start_afresh()
            self._presence.lost(str(error.strerror).rstrip("."), self._history.memo())
        else:
            self._note(changed, self._scanner)
            self._report(self._scanner)
        self.missing = self._scanner is None
        self._polled_at = time.perf_counter()
        return True

    def waiting(self) -> list[Arrival]:
        """Files still to be taken, at rest or not: new ones first, in the order of saving."""
        return [
            arrival
            for arrivals in (self._new, self._old)
            for arrival in sorted(
                arrivals.values(), key=lambda a: (a.stamp.modified_ns, natural_order(a.name))
            )
        ]

    def find(self, name: str) -> Arrival | None:
        return next((arrival for arrival in self.waiting() if arrival.name == name), None)

    def due(self, arrivals: list[Arrival] | None = None) -> Iterator[Arrival]:
        """Those of `arrivals`, by default of all that wait, that seem to be finished."""
        resting = list(filter(self._rests, self.waiting() if arrivals is None else arrivals))
        held = being_written([a.path for a in resting if a.quiet_s < HELD_OPEN_S])
        # On a slow share, looking at a long backlog again and again would leave no time to take it.
        looked_s = min(time.perf_counter() - self._began_at, SLOWEST_LOOK_S)
        deadline = time.perf_counter() + max(BATCH_S, 3 * looked_s)
        for arrival in resting:
            if arrival.path in held:
                arrival.writer_seen = True
                arrival.not_before = time.perf_counter() + SETTLE_S
                continue
            yield arrival
            if time.perf_counter() > deadline or self._out.stop.is_set():
                self._polled_at = 0.0
                return

    def _is_busy(self) -> bool:
        return bool(self._new or self._old or self._old_waiting)

    def _rests(self, arrival: Arrival) -> bool:
        # A writer that has paused before may only be pausing again.
        settle_s = min(max(SETTLE_S, 3 * arrival.longest_pause_s), self.settings.patience_s)
        return self._polled_at >= max(arrival.changed_at + settle_s, arrival.not_before)

    def _note(self, changed: set[str], scanner: Scanner) -> None:
        old = []
        for name in changed:
            self._old.pop(name, None)
            if (stamp := scanner.files.get(name)) is None:
                self._new.pop(name, None)
            elif name in self._new:
                self._new[name].change(stamp)
            elif self._history.looks_taken(name, stamp):
                if not self._arrival(name, scanner).is_done(self._out):
                    old.append(name)  # Only its content can tell, and new files go first.
            elif not self._history.is_old(name, stamp):
                self._admit(name, scanner, self._new)
            elif self.settings.take_existing:
                old.append(name)
        self._old_waiting += sorted(old, key=natural_order, reverse=True)
        while self._old_waiting and len(self._old) < OLD_FILES_AT_ONCE:
            name = self._old_waiting.pop()
            if name in scanner.files and name not in self._new:
                self._admit(name, scanner, self._old)

    def _admit(self, name: str, scanner: Scanner, arrivals: dict[str, Arrival]) -> None:
        if not (arrival := self._arrival(name, scanner)).is_done(self._out):
            arrivals[name] = arrival

    def _arrival(self, name: str, scanner: Scanner) -> Arrival:
        path, stamp = Path(scanner.path(name)), scanner.files[name]
        return Arrival(valid_text(name), path, stamp, True, self.settings.patience_s)

    def _drop_done(self) -> None:
        """Files that have only a new date share one event, since a whole share may have them."""
        self._redated += [a for a in (*self._new.values(), *self._old.values()) if a.same_as]
        self._new = {n: a for n, a in self._new.items() if not a.is_done(self._out)}
        self._old = {n: a for n, a in self._old.items() if not a.is_done(self._out)}
        if (self._old or self._old_waiting) and len(self._redated) < REDATED_AT_ONCE:
            return
        same = [a for a in self._redated if a.earlier(self._out).outcome == a.same_as]
        self._redated = []
        if same:
            which = f"{same[0].name} has" if len(same) == 1 else f"{len(same):,} files have"
            message = f"{which} a new date but the same content, which is stored already."
            memo = {key: entry for a in same for key, entry in a.memo(a.same_as).items()}
            self._out.event("info", "unchanged", message, remember=memo)

    def _scan(self) -> tuple[Scanner, set[str]]:
        if self._scanner:
            with suppress(Remounted):
                return self._scanner, self._scanner.scan(closely=[*self._new, *self._old])
        self._start_afresh()
        scanner = Scanner(self.settings)
        changed = scanner.scan()
        if not scanner.files and (mount := self._history.lost_mount()):
            raise OSError(errno.ENODEV, f"nothing is mounted on {mount}")
        self._history.begin(scanner.files, take_existing=self.settings.take_existing)
        return scanner, changed

    def _start_afresh(self) -> None:
        self._scanner, self._new, self._old, self._old_waiting = None, {}, {}, []

    def _report(self, scanner: Scanner) -> None:
        detail = str(self.settings.folder)
        if count := len(self._new) + len(self._old) + len(self._old_waiting):
            detail += f", {count:,} to take"
        if scanner.unreadable:
            name = min(scanner.unreadable)
            problem = f"{valid_text(name)} cannot be read: {scanner.unreadable[name].strerror}"
            detail += f", but {problem}"
            if not self._warned:
                message = f"{problem}. It will be taken as soon as it can be."
                self._out.event("warning", "unreadable", message)
        self._warned = bool(scanner.unreadable)
        self._presence.found(detail)
