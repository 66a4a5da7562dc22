"""The hub's requests and housekeeping. There are no sockets here, so tests drive it directly."""

import shutil
from collections import Counter
from typing import Any, NamedTuple

from benchside.hub import reading, status
from benchside.hub.intake import Intake
from benchside.hub.leases import Leases
from benchside.hub.protocol import Refused, Reply
from benchside.hub.runs import Runs
from benchside.journal import records
from benchside.journal.plan import MARKS, Plan
from benchside.journal.records import Buffer
from benchside.streams import TEXT, TIME, Block, Column, Event, Layout, Open, Status
from benchside.streams.clock import Clock
from benchside.streams.layout import check_name

MARKS_LAYOUT = Layout({"label": Column(TEXT), "time": TIME}, continuous=True)
MAX_TEXT = 10_000

Header = dict[str, Any]


class Draft(NamedTuple):
    run: int
    data: bytes
    rows: int
    reason: str


class Hub:
    """Each `on_` method is a request. One that returns None is asked again until time is up."""

    def __init__(self, plan: Plan, clock: Clock, session: int) -> None:
        self.clock = clock
        self.runs = Runs(plan, clock, session)
        self.leases = Leases(self.runs)
        self.intake = Intake(self.runs)
        self.drafts: dict[str, Draft] = {}
        self.reports: dict[str, tuple[str, str]] = {}
        self.rates: dict[str, float] = {}
        self.processes: Header = {}
        self.last_file = ""
        self._ticked = (clock.now_ns(), Counter[str]())
        self._guard_disk()

    def handle(self, header: Header, data: Buffer = b"") -> Reply | None:
        handler = getattr(self, f"on_{header.get('op')}", None)
        if handler is None:
            raise Refused(f"The hub knows no request {header.get('op')!r}.")
        reply: Reply | None = handler(header, data)
        return reply

    def tick(self) -> None:
        """To be called about once a second."""
        now_ns, (then_ns, rows) = self.clock.now_ns(), self._ticked
        if now_ns > then_ns:
            seconds = (now_ns - then_ns) / 1e9
            self.rates = {name: new / seconds for name, new in (self.intake.rows - rows).items()}
        self._ticked = (now_ns, self.intake.rows.copy())
        self._guard_disk()
        self.leases.expire()
        self.runs.enforce_limits()
        self.runs.retire(at_once=bool(self.intake.disk_alarm))

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.runs.folders.runs).free

    def _guard_disk(self) -> None:
        """Keeps enough free to seal all that is unsealed, and the floor on top of that."""
        floor = self.runs.plan.recording.min_free_mb * 1e6
        unsealed = sum(run.size for run in self.runs.all.values() if not run.info.sealed)
        free = self.free_bytes()
        self._room = free - unsealed - floor
        if self._room < 0 and not self.intake.disk_alarm:
            self.intake.disk_alarm = (
                f"Recording is held up: {self.runs.folders.runs} has {free / 1e6:,.0f} MB free "
                f"and needs {(unsealed + floor) / 1e6:,.0f} MB. It goes on once there is room."
            )
            self.runs.event("error", "disk", self.intake.disk_alarm)
            if self.runs.live and self.runs.live.has_rows:
                self.runs.roll_over("The disk was full.")
        elif self._room > floor / 10 and self.intake.disk_alarm:
            self.intake.disk_alarm = ""
            self.runs.event("info", "disk", "There is room on the disk again.")

    # Writers. A stage's request names its run; a source's goes to whichever is recording.

    def on_lease(self, header: Header, _: Buffer) -> Reply:
        stream = header["stream"]
        self._claim(header)
        run = self.runs[header["run"]] if "run" in header else self.runs.receiving(stream)
        log = run.logs.get(stream) if run else None
        segments, segment = (log.segments, log.open_segment) if log else ([], None)
        state = {
            "ledger": (log.memos if log else {})
            if "run" in header
            else self.runs.ledger.memos[stream],
            "closed_segments": len(segments) - (segment is not None),
            "rows": segment.rows if segment else 0,
            "last_time_ns": max((segment.last_time_ns for segment in segments), default=0),
            "ended": log is not None and log.ended,
        }
        return Reply(state, segment.opening() if segment else b"")

    def on_write(self, header: Header, data: Buffer) -> Reply:
        stream, writer = header["stream"], header["writer"]
        self._claim(header)
        if "report" in header:
            self.reports[stream] = (str(header["report"][0]), str(header["report"][1]))
        self._room -= 2 * len(data)  # Once in the journal, and once more in the file.
        if self._room < 0 and not self.intake.disk_alarm:
            self._guard_disk()
        if "run" not in header:
            reply = self.intake.from_source(stream, writer, data, header.get("waits", False))
            if len(data) > 2**16:
                self.runs.enforce_limits()
            return Reply(reply)
        if data and stream in self.drafts and self.drafts[stream].run <= header["run"]:
            del self.drafts[stream]
        return Reply(self.intake.from_stage(self.runs[header["run"]], stream, writer, data))

    def on_release(self, header: Header, _: Buffer) -> Reply:
        self.leases.release(header["stream"], header["writer"])
        return Reply({})

    def on_show_draft(self, header: Header, data: Buffer) -> Reply:
        draft = Draft(header["run"], bytes(data), header["rows"], header["reason"])
        self.drafts[header["stream"]] = draft
        return Reply({})

    def _claim(self, header: Header) -> None:
        stream, writer = header["stream"], header["writer"]
        if "run" not in header:
            self.leases.claim(stream, writer, supervised=header.get("supervised", False))
            return
        run = self.runs[header["run"]]
        if stream not in run.plan.stages or run.info.recovered:
            raise Refused(f'"{stream}" is no stage of this run.', "gone")
        if writer < run.stage_writers.setdefault(stream, writer):
            raise Refused(f'The writer of "{stream}" has been replaced.', "taken")
        run.stage_writers[stream] = writer

    # Readers.

    def on_position(self, header: Header, _: Buffer) -> Reply:
        return reading.position(self.runs, header["stream"], header["start"])

    def on_read(self, header: Header, _: Buffer) -> Reply | None:
        most_bytes = header.get("bytes", reading.MAX_READ_BYTES)
        return reading.read(
            self.runs, header["stream"], header["run"], header["offset"], most_bytes
        )

    def on_size(self, header: Header, _: Buffer) -> Reply | None:
        """For the daemon's own readers, which then read the journal's file themselves."""
        log = self.runs[header["run"]].logs.get(header["stream"])
        return Reply({"size": log.size}) if log and log.size > header["beyond"] else None

    def on_draft(self, header: Header, _: Buffer) -> Reply:
        draft = self.drafts.get(header["stream"])
        return Reply({}, draft.data if draft else b"")

    def on_runs(self, header: Header, _: Buffer) -> Reply | None:
        """The unsealed runs, as soon as they differ from those `known`."""
        runs = self.runs.all.items()
        states = [[n, run.state, run.info.recovered] for n, run in runs if not run.info.sealed]
        return None if states == header.get("known") else Reply({"runs": states})

    def on_snapshot(self, header: Header, _: Buffer) -> Reply:
        """The newest run that has rows, and how much of each of its streams to `read`."""
        unsealed = [run for run in self.runs.all.values() if not run.info.sealed and run.has_rows]
        if not unsealed:
            last = f" The last file is {self.last_file}." if self.last_file else ""
            raise Refused(f"The present run has no rows yet.{last}")
        sizes = {name: log.size for name, log in unsealed[-1].logs.items()}
        return Reply({"info": unsealed[-1].info.model_dump_json(), "sizes": sizes})

    def on_status(self, header: Header, _: Buffer) -> Reply:
        return Reply(status.describe(self))

    def on_clock(self, header: Header, _: Buffer) -> Reply:
        return Reply({"time_ns": self.clock.now_ns()})

    # The operator.

    def on_new_run(self, header: Header, _: Buffer) -> Reply:
        name, metadata = header["name"], header["metadata"]
        _check_text(name, *metadata, *metadata.values())
        for key in metadata:
            check_name(key, "piece of metadata")
            if key in ("default", "NX_class"):
                raise Refused(f'"{key}" means something to NeXus. Choose another name.')
        run = self.runs.recording()
        if all(known.info.request != header["request"] for known in self.runs.all.values()):
            changes = {"name": name, "metadata": metadata, "request": header["request"]}
            run = self.runs.roll_over("A new run was requested.", **changes)
        return Reply(status.describe_run(run))

    def on_pause(self, header: Header, _: Buffer) -> Reply:
        run, paused = self.runs.recording(), bool(header["paused"])
        if paused != run.info.paused:
            if paused:
                run.split(Status.PAUSED, "Recording was paused.")
            run.info.paused = paused
            run.journal.save()
            missed = ", ".join(f"{n:,} rows of {s}" for s, n in (+self.intake.passed_over).items())
            self.intake.passed_over.clear()
            resumed = f"Recording resumed, without {missed}." if missed else "Recording resumed."
            self.runs.event("info", "pause", "Recording was paused." if paused else resumed)
        return Reply({})

    def on_mark(self, header: Header, _: Buffer) -> Reply:
        """`writer` and a rising `sequence` identify it. It may have a `time_ns`, by our clock."""
        _check_text(header["label"])
        log = self.runs.recording().log(MARKS)
        last_ns = log.segments[-1].last_time_ns if log.segments else 0
        if header["sequence"] > self.runs.ledger.sequences[MARKS].get(header["writer"], 0):
            now_ns = self.clock.now_ns()
            # One mark from a clock that is far ahead would otherwise drag all later ones with it.
            last_ns = max(last_ns, min(int(header.get("time_ns") or now_ns), now_ns + 10**9))
            row = Block(label=[header["label"]], time=[last_ns])
            encoded = records.encode(row, writer=header["writer"], sequence=header["sequence"])
            if not log.open_segment:
                log.write(Open(MARKS_LAYOUT))
            log.append(record := records.peek(memoryview(encoded)))
            self.runs.ledger.note(MARKS, record)
            self.runs.unsynced.add(log.path)
        return Reply({"time_ns": last_ns})

    # The daemon's other processes.

    def on_recomputed(self, header: Header, _: Buffer) -> Reply:
        run = self.runs[header["run"]]
        run.info.recomputed = True
        run.journal.save()
        return Reply({})

    def on_sealed(self, header: Header, _: Buffer) -> Reply:
        run = self.runs.all.get(header["run"])
        if run and run.state == "ready":
            run.info.sealed, run.sealed_ns = True, self.clock.now_ns()
            run.journal.save()
            if header["file"]:
                self.last_file = header["file"]
                message = f"{'Recovered' if run.info.recovered else 'Wrote'} {self.last_file}"
                self.runs.announce("", Event(run.sealed_ns, "info", "sealed", message))
        return Reply({})

    def on_event(self, header: Header, _: Buffer) -> Reply:
        self.runs.event(header["level"], header["kind"], header["message"])
        return Reply({})

    def on_supervise(self, header: Header, _: Buffer) -> Reply | None:
        self.processes = header["processes"]
        if header["stop"]:
            self.leases.stop_scripts()
            self.runs.stop()
        return self.on_runs({}, b"")


def _check_text(*texts: object) -> None:
    if not all(isinstance(text, str) and len(text) <= MAX_TEXT for text in texts):
        raise Refused(f"Names, notes and labels are text of at most {MAX_TEXT:,} characters.")
