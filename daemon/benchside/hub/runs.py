"""The hub's runs: rolling over from one to the next, and deleting their journals."""

import contextlib
import shutil
from collections import defaultdict
from typing import Any

from benchside.hub.events import Events
from benchside.hub.ledger import Ledger, sealed_runs
from benchside.hub.loading import (
    UNSYNCED,
    close_superseded,
    is_described,
    journal_numbers,
    load_run,
)
from benchside.hub.protocol import Refused
from benchside.hub.run import Run
from benchside.hub.tally import Tally
from benchside.journal.folders import Folders
from benchside.journal.plan import Plan
from benchside.journal.repair import repair
from benchside.journal.run import Journal, RunInfo
from benchside.streams import Event, Status
from benchside.streams.clock import Clock
from benchside.streams.files import sync_folder
from benchside.streams.messages import Level

KEEP_SEALED_S = 60
SPENT = ".spent"


class Runs:
    """`session` tells a restart of the hub alone from a new start of the whole daemon."""

    def __init__(self, plan: Plan, clock: Clock, session: int) -> None:
        self.plan = plan
        self.clock = clock
        self.session = session
        self.folders = folders = Folders(plan.recording.folder)
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self.last_file = ""
        self.last_files: dict[str, tuple[int, str]] = {}  # By source: the run, and its file.
        self.sealed_count = 0
        self.has_spent = True
        self.is_gone = False  # The folder is absent, or another daemon's. Nothing may be written.
        self.all: dict[int, Run] = {}
        self.live: Run | None = None

        folders.journals.mkdir(exist_ok=True)
        _sync_names(folders)
        kept = [folders.ledger, unfiled := folders.state / "unfiled.log"]
        aside = folders.damaged / "daemon"
        damage = [repair(path, aside / path.name) for path in kept if path.exists()]
        self.events = Events(unfiled)
        self._take_up(journal_numbers(folders))
        for event in filter(None, damage):
            self.event(event.level, event.kind, event.message)

    def __getitem__(self, number: int) -> Run:
        if number not in self.all:
            raise Refused("That run was sealed, and its journal is gone.", "gone")
        return self.all[number]

    def recording(self) -> Run:
        if self.live is None:
            raise Refused("The daemon is stopping.")
        return self.live

    def receiving(self, stream: str) -> Run | None:
        """The run that takes a source's next record: where its segment is open, or the live one."""
        for run in self.all.values():
            log = run.logs.get(stream)
            if log and log.open_segment and stream not in run.plan.stages:
                return run
        return self.live

    def roll_over(self, reason: str, **changes: Any) -> Run:
        """Begins the next run, which keeps the name and metadata unless `changes` give others."""
        ending = self.recording()
        # The new run is on disk first, so that a crash in between loses no name.
        live = self._begin(ending, **changes)
        self._end(ending, Status.CONTINUED, reason)
        return live

    def stop(self) -> None:
        self.live = None
        self.end_earlier()

    def end_earlier(self) -> None:
        """Completes whatever change of run a crash or a full disk interrupted."""
        for run in self.all.values():
            if run.info.sealed or run is self.live:
                continue
            if run.info.ended_ns:
                run.split(Status.ABANDONED, UNSYNCED)
                run.end_sources()
            elif run.was_damaged:
                self._end(run, Status.DAMAGED, "The journal was damaged.")
            elif run.info.recovered:
                self._end(run, Status.ABANDONED, "The daemon died.")
            elif self.live or run.info.number < max(self.all):
                self._end(run, Status.CONTINUED, "A new run began.")
            else:
                self._end(run, Status.STOPPED, "The daemon was stopped.")

    def enforce_limits(self) -> None:
        if not (run := self.live) or not run.has_rows:
            return
        limits, now_ns = self.plan.recording, self.clock.now_ns()
        run.first_rows_ns = run.first_rows_ns or now_ns
        per = run.logs.get(limits.run_per)
        if per and any(segment.close and segment.rows for segment in per.segments):
            self.roll_over(f'A segment of "{limits.run_per}" ended.')
        elif run.size >= limits.max_size_mb * 1e6:
            self.roll_over("The run reached its size limit.")
        elif not run.info.name and now_ns - run.first_rows_ns >= limits.max_hours * 3600e9:
            self.roll_over("The run reached its age limit.")

    def recover(self, number: int) -> None:
        """Repairs a run whose journal may not be as it was written, and loads it afresh."""
        if (run := self.all.get(number)) is None or run.info.sealed:
            return
        shrunk = [name for name, log in run.sources.items() if log.has_shrunk()]
        for folder in (self.folders.journals, run.journal.folder):
            folder.mkdir(exist_ok=True)
        if run is self.live:
            self._begin(run)
        run.journal.update()
        self._load([number], is_damaged=True)
        event = Event(self.clock.now_ns(), "error", "damaged", "The disk lost its last records.")
        for name in shrunk:
            self.all[number].log(name).write(event)
            self.events.announce(name, event)
        self.end_earlier()

    def note_sealed(self, number: int, file: str) -> None:
        """`file` is empty for a run with no rows."""
        run = self.all.get(number)
        if run is None or run.state != "ready":
            return
        if not file:
            self.events.rescue(run)
        self.ledger.save(number, run.sources)
        run.journal.update(sealed=True, file=file)
        run.sealed_ns = self.clock.now_ns()
        if file:
            self._note_file(run)
            self.sealed_count += 1
            message = f"{'Recovered' if run.info.recovered else 'Wrote'} {file}"
            self.events.announce("", Event(run.sealed_ns, "info", "sealed", message))

    def retire(self, *, at_once: bool) -> None:
        """Marks sealed runs' journals for `delete_spent`, once readers have had their time."""
        due_ns = self.clock.now_ns() - (0 if at_once else KEEP_SEALED_S * 10**9)
        for number, run in list(self.all.items()):
            # Windows renames no folder in which a file is open. The next call tries again.
            with contextlib.suppress(OSError):
                if run.info.sealed and run.sealed_ns <= due_ns:
                    self.ledger.save(number, run.sources)
                    if (folder := run.journal.folder).exists():
                        folder.rename(folder.with_suffix(SPENT))
                    self.ledger.saved.remove(number)
                    del self.all[number]
                    self.has_spent = True

    def delete_spent(self) -> None:
        """Slow for large journals, and safe to call from another thread."""
        with contextlib.suppress(OSError):
            for folder in self.folders.journals.glob(f"*{SPENT}"):
                # First, or a power cut could bring half of a journal back under its old name.
                sync_folder(self.folders.journals)
                shutil.rmtree(folder, ignore_errors=True)

    def event(self, level: Level, kind: str, message: str) -> None:
        """Records an event of the daemon's own in the live run, now or when the disk allows."""
        self.events.announce("", event := Event(self.clock.now_ns(), level, kind, message))
        self.events.unwritten.append(event)
        if self.live and not self.is_gone:
            with contextlib.suppress(OSError):
                self.events.store(self.live)

    def _note_file(self, run: Run) -> None:
        self.last_file, sealed = run.info.file, (run.info.number, run.info.file)
        for name, stream in run.sources.items():
            if stream.rows:
                self.last_files[name] = max(self.last_files.get(name, sealed), sealed)

    def _begin(self, after: Run | None, **changes: Any) -> Run:
        kept = after.info.model_dump(include={"name", "metadata", "paused"}) if after else {}
        number = max([self.ledger.last_run, *self.all]) + 1
        now_ns = self.clock.now_ns()
        info = RunInfo(
            number=number, plan=self.plan, started_ns=now_ns, session=self.session, **kept | changes
        )
        folder = self.folders.journal(number)
        folder.mkdir(exist_ok=True)  # With no parents, which would be made on a bare mount point.
        self.live = self.all[number] = Run(Journal.create(folder, info))
        return self.live

    def _end(self, run: Run, status: Status, reason: str) -> None:
        if not run.info.recovered:
            self.events.store(run)
        run.end(self.clock.now_ns(), status, reason)

    def _load(self, numbers: list[int], *, is_damaged: bool = False) -> None:
        for number in numbers:
            folder = self.folders.journal(number)
            if not is_described(folder) and number in sealed_runs(self.folders.ledger):
                shutil.rmtree(folder)  # Recovered, it would be sealed a second time.
                self.all.pop(number, None)
                continue
            run, damage = load_run(folder, self.plan, self.session, is_damaged=is_damaged)
            self.all[number], run.sealed_ns = run, self.clock.now_ns()
            if run.info.file:
                self._note_file(run)
            for stream, event in damage:
                self.events.announce(stream, event)
        close_superseded(list(self.all.values()), self.plan)
        self.ledger = Ledger(self.folders.ledger, {n: run.sources for n, run in self.all.items()})

    def _take_up(self, numbers: list[int]) -> None:
        """Goes on with the live run that the last hub left, or else begins one."""
        self._load(numbers)
        last = self.all.get(max(self.all, default=0))
        if last and not last.info.ended_ns and not last.info.recovered:
            self.live = last
        else:
            self._begin(last if last and last.was_damaged else None)
        self.end_earlier()
        self.enforce_limits()


def _sync_names(folders: Folders) -> None:
    """Folders that the daemon has just made would take all that is in them into a power cut."""
    for folder in folders.journals.absolute().parents:
        with contextlib.suppress(OSError):  # One that is not ours to read was not made by us.
            sync_folder(folder)
