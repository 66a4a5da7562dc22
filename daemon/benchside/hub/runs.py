"""The hub's runs: loading them, rolling over from one to the next, and deleting their journals."""

import contextlib
import logging
import shutil
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from benchside.hub.ledger import Ledger
from benchside.hub.protocol import Refused
from benchside.hub.run import Run
from benchside.hub.tally import Tally
from benchside.journal import records
from benchside.journal.folders import Folders
from benchside.journal.plan import EVENTS, Plan
from benchside.journal.repair import repair
from benchside.journal.run import Journal, RunInfo
from benchside.streams import Event, Status
from benchside.streams.clock import Clock
from benchside.streams.messages import Level

log = logging.getLogger(__name__)

KEEP_SEALED_S = 60
SPENT = ".spent"


class Runs:
    """`session` tells a restart of the hub alone from a new start of the whole daemon."""

    def __init__(self, plan: Plan, clock: Clock, session: int) -> None:
        self.plan = plan
        self.clock = clock
        self.session = session
        self.folders = Folders(plan.recording.folder)
        self.recent: deque[tuple[str, Event]] = deque(maxlen=50)
        self.unsynced: set[Path] = set()  # Source files written since their last fsync.
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self.last_file = ""
        self.last_files: dict[str, tuple[int, str]] = {}  # By source: the run, and its file.
        self.sealed_count = 0
        self.has_spent = True
        self.all: dict[int, Run] = {}
        self.live: Run | None = None

        self.folders.journals.mkdir(parents=True, exist_ok=True)
        self.folders.ledger.touch()
        damage = self._repair(self.folders.ledger)
        folders = (folder for folder in self.folders.journals.iterdir() if folder.name.isdigit())
        for folder in sorted(folders, key=lambda folder: int(folder.name)):
            damage += self._load(folder)
        self.ledger = Ledger(self.folders.ledger, {n: run.sources for n, run in self.all.items()})
        self._take_up()
        for message in damage:
            self.event("error", "damaged", message)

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
            if stream in run.logs and run.logs[stream].open_segment and stream in run.sources:
                return run
        return self.live

    def roll_over(self, reason: str, **changes: Any) -> Run:
        """Begins the next run, which keeps the name and metadata unless `changes` give others."""
        ending = self.live
        kept = ending.info.model_dump(include={"name", "metadata", "paused"}) if ending else {}
        number = max([self.ledger.last_run, *self.all]) + 1
        now_ns = self.clock.now_ns()
        info = RunInfo(
            number=number, plan=self.plan, started_ns=now_ns, session=self.session, **kept | changes
        )
        # The new run is on disk first, so that a crash in between loses no name.
        self.live = self.all[number] = Run(Journal.create(self.folders.journal(number), info))
        if ending:
            self._end(ending, Status.CONTINUED, reason)
        return self.live

    def stop(self) -> None:
        if self.live:
            self._end(self.live, Status.STOPPED, "The daemon was stopped.")
            self.live = None

    def end_earlier(self) -> None:
        """Completes whatever change of run a crash or a full disk interrupted."""
        for run in self.all.values():
            if run.info.ended_ns:
                run.end_sources()
            elif run.info.recovered:
                self._end(run, Status.ABANDONED, "The daemon died.")
            elif run is not self.live:
                self._end(run, Status.CONTINUED, "A new run began.")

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

    def note_sealed(self, number: int, file: str) -> None:
        """`file` is empty for a run with no rows."""
        run = self.all.get(number)
        if run is None or run.state != "ready":
            return
        run.journal.update(sealed=True, file=file)
        run.sealed_ns = self.clock.now_ns()
        if file:
            self._note_file(run)
            self.sealed_count += 1
            message = f"{'Recovered' if run.info.recovered else 'Wrote'} {file}"
            self.announce("", Event(run.sealed_ns, "info", "sealed", message))

    def retire(self, *, at_once: bool) -> None:
        """Marks sealed runs' journals for `delete_spent`, once readers have had their time."""
        due_ns = self.clock.now_ns() - (0 if at_once else KEEP_SEALED_S * 10**9)
        for number, run in list(self.all.items()):
            if run.info.sealed and run.sealed_ns <= due_ns:
                self.ledger.save(number, run.sources)
                self.ledger.last_run = max(self.ledger.last_run, number)
                run.journal.folder.rename(run.journal.folder.with_suffix(SPENT))
                del self.all[number]
                self.has_spent = True

    def delete_spent(self) -> None:
        """Slow for large journals, and safe to call from another thread."""
        for folder in self.folders.journals.glob(f"*{SPENT}"):
            shutil.rmtree(folder, ignore_errors=True)

    def event(self, level: Level, kind: str, message: str) -> None:
        """Records an event of the daemon's own in the live run, or on a full disk in the log."""
        event = Event(self.clock.now_ns(), level, kind, message)
        self.announce("", event)
        if self.live:
            with contextlib.suppress(OSError):
                self.live.log(EVENTS).write(event)

    def announce(self, stream: str, event: Event) -> None:
        self.recent.append((stream, event))
        level = logging.getLevelNamesMapping().get(event.level.upper(), logging.INFO)
        log.log(level, "%s%s", f"{stream}: " if stream else "", event.message)

    def _note_file(self, run: Run) -> None:
        self.last_file, sealed = run.info.file, (run.info.number, run.info.file)
        for name, stream in run.sources.items():
            if stream.rows:
                self.last_files[name] = max(self.last_files.get(name, sealed), sealed)

    def _end(self, run: Run, status: Status, reason: str) -> None:
        run.end(self.clock.now_ns(), status, reason)
        self.unsynced.update(stream.path for stream in run.sources.values())

    def _load(self, folder: Path) -> list[str]:
        try:
            journal = Journal.load(folder)
        except (FileNotFoundError, ValidationError):
            now_ns = self.clock.now_ns()
            journal = Journal(
                folder, RunInfo(number=int(folder.name), plan=self.plan, started_ns=now_ns)
            )
        info, damage = journal.info, []
        if info.session != self.session:
            # After a power cut a stage may be ahead of its source, so only sources are trusted.
            damage = [
                line for name in journal.sources() for line in self._repair(journal.path(name))
            ]
            journal.update(session=self.session, recovered=True, recomputed=False)
        try:
            self.all[info.number] = run = Run(journal)
        except records.DamagedRecord:
            journal.update(session=0)
            return self._load(folder)
        if info.file:
            self._note_file(run)
        run.sealed_ns = self.clock.now_ns()
        self.unsynced.update(stream.path for stream in run.sources.values())
        return damage

    def _repair(self, path: Path) -> list[str]:
        aside = self.folders.damaged / path.parent.name.lstrip(".") / path.name
        lost = repair(path, aside)
        return [f"{lost} bytes of a journal were damaged. It is kept as {aside}."] if lost else []

    def _take_up(self) -> None:
        """Goes on with the live run that the last hub left, or else begins one."""
        last = self.all.get(max(self.all, default=0))
        if last and not last.info.ended_ns and not last.info.recovered:
            self.live = last
        self.end_earlier()
        if self.live is None:
            self.roll_over("")
        self.enforce_limits()
