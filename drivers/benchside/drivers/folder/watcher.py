"""Decides which files of a folder are still to be taken, and when each has come to rest."""

import time
from collections.abc import Iterator

from benchside.drivers.folder.arrival import Arrival, natural_order, printable
from benchside.drivers.folder.history import History
from benchside.drivers.folder.scanner import Scanner
from benchside.drivers.folder.settings import FolderSettings
from benchside.drivers.folder.writers import being_written
from benchside.streams import Outlet

POLL_S = 0.05
SETTLE_S = 0.2
HELD_OPEN_S = 60.0  # Some programs never close a file that they have saved.
BATCH_S = 0.25  # Then look at the folder again, however many files are waiting.
OLD_FILES_AT_ONCE = 100


class Watcher:
    """Use as `while watcher.poll(): for arrival in watcher.due(): ...`.

    An arrival is offered again and again until its `memo` is in the outlet's ledger.
    """

    def __init__(self, settings: FolderSettings, out: Outlet) -> None:
        self.settings = settings
        self.missing = False
        self._out = out
        self._history = History(settings.folder, out)
        self._scanner: Scanner | None = None
        self._new: dict[str, Arrival] = {}
        self._old: dict[str, Arrival] = {}
        self._old_waiting: list[str] = []
        self._polled_at = 0.0

    def poll(self) -> bool:
        """Waits a moment and looks at the folder. Returns False when the driver should finish."""
        if not self._out.wait(max(0.0, self._polled_at + POLL_S - time.perf_counter())):
            return False
        self._new = {n: a for n, a in self._new.items() if not a.is_done(self._out)}
        self._old = {n: a for n, a in self._old.items() if not a.is_done(self._out)}
        scanner = self._scanner or Scanner(self.settings)
        try:
            changed = scanner.scan(closely=[*self._new, *self._old])
        except OSError as error:
            self._lose_folder(error)
        else:
            if self._scanner is None:
                self._find_folder(scanner)
            self._note(changed, scanner)
            self._report(scanner)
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
        deadline = time.perf_counter() + BATCH_S
        for arrival in resting:
            if arrival.path in held:
                arrival.writer_seen = True
                arrival.not_before = time.perf_counter() + SETTLE_S
                continue
            yield arrival
            if time.perf_counter() > deadline or self._out.stop.is_set():
                self._polled_at = 0.0
                return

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
        path, stamp = self.settings.folder / name, scanner.files[name]
        arrival = Arrival(printable(name), path, stamp, True, self.settings.patience_s)
        if not arrival.is_done(self._out):
            arrivals[name] = arrival

    def _find_folder(self, scanner: Scanner) -> None:
        if self.missing:
            self._out.event("info", "reconnected", f"{self.settings.folder} is back.")
        self._scanner, self.missing = scanner, False
        self._history.begin(scanner.files, take_existing=self.settings.take_existing)

    def _lose_folder(self, error: OSError) -> None:
        problem = f"{self.settings.folder} cannot be read: {error.strerror}."
        if not self.missing:
            message = f"{problem} Its files will be taken when it is back."
            self._out.event("warning", "outage", message, remember=self._history.memo())
        self._scanner, self.missing = None, True
        self._new, self._old, self._old_waiting = {}, {}, []
        self._out.report("waiting", problem)

    def _report(self, scanner: Scanner) -> None:
        detail = str(self.settings.folder)
        if count := len(self._new) + len(self._old) + len(self._old_waiting):
            detail += f", {count:,} to take"
        if scanner.unreadable:
            detail += f", no permission to read {printable(min(scanner.unreadable))}"
        self._out.report("watching", detail)
