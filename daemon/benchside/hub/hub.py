"""The hub's requests and housekeeping. There are no sockets here, so tests drive it directly."""

import math
import sys
from typing import NamedTuple

from benchside.hub import operator, reading, status
from benchside.hub.disk import Disk
from benchside.hub.intake import Intake
from benchside.hub.leases import Leases
from benchside.hub.protocol import Header, Refused, Reply
from benchside.hub.runs import Runs
from benchside.journal.log import StreamLog
from benchside.journal.plan import Plan
from benchside.journal.records import Buffer
from benchside.streams.clock import Clock
from benchside.streams.operator import DECISIONS, DECISIONS_LAYOUT, MARKS, MARKS_LAYOUT

_SHOWING = ("clock", "draft", "latest", "runs", "show_draft", "size", "status")
_NEED_NO_DISK = (*_SHOWING, "event", "supervise")


class Draft(NamedTuple):
    run: int
    time_ns: int
    data: bytes
    rows: int
    reason: str


class Hub:
    """Each `on_` method is a request. One that returns None is asked again until time is up."""

    def __init__(self, plan: Plan, clock: Clock, session: int) -> None:
        self.clock = clock
        self.runs = Runs(plan, clock, session)
        self.disk = Disk(self.runs)
        self.leases = Leases(self.runs)
        self.intake = Intake(self.runs, self.disk)
        self.drafts: dict[str, Draft] = {}
        self.processes: Header = {}
        self.reply_room = sys.maxsize  # The bytes of rows that the next reply may hold.
        self.started_ns = self._ticked_ns = clock.now_ns()

    def handle(self, header: Header, data: Buffer = b"") -> Reply | None:
        handler = getattr(self, f"on_{header.get('op')}", None)
        if handler is None:
            raise Refused(f"The hub knows no request {header.get('op')!r}.")
        try:
            if not self.runs.is_gone or header["op"] in _NEED_NO_DISK:
                reply: Reply | None = handler(header, data)
                return reply
        except OSError as error:
            self.disk.fail(error)
        if header["op"] == "read":
            return None
        if header["op"] == "write":
            return Reply({"acknowledged": 0, "hold": self.disk.cause})
        raise Refused(self.disk.alarm, "disk")

    def tick(self, due_after_s: float = math.inf) -> None:
        """To be called about once a second. A late call means a sleep, or a disk that stalled."""
        now_ns = self.clock.now_ns()
        elapsed_s, self._ticked_ns = max(now_ns - self._ticked_ns, 1) / 1e9, now_ns
        for tally in self.runs.tallies.values():
            tally.tick(elapsed_s)
        self.leases.excuse(elapsed_s if self.runs.is_gone else max(0, elapsed_s - due_after_s))
        for run in self.runs.all.values():
            for stage, lag in run.lags.items():
                lag.tick(run.logs.get(run.plan.stages[stage].input), now_ns)
        try:
            self.disk.check()
            self.runs.end_earlier()
            self.leases.expire()
            self.runs.enforce_limits()
            if self.runs.live:
                self.runs.events.store(self.runs.live)
        except OSError as error:
            self.disk.fail(error)

    # Writers. A stage's request names its run; a source's goes to whichever is recording.

    def log_of(self, header: Header) -> StreamLog | None:
        stream = header["stream"]
        run = self.runs.all.get(header["run"]) if "run" in header else self.runs.receiving(stream)
        return run.logs.get(stream) if run else None

    def on_lease(self, header: Header, _: Buffer) -> Reply:
        stream, is_stage = header["stream"], "run" in header
        self._claim(header)
        log = self.log_of(header)
        segments, segment = (log.segments, log.open_segment) if log else ([], None)
        state = {
            "ledger": log.memos if is_stage and log else self.runs.ledger.memos[stream],
            "closed_segments": len(segments) - (segment is not None),
            "rows": segment.rows if segment else 0,
            "last_time_ns": max((segment.last_time_ns for segment in segments), default=0),
            "ended": log is not None and log.ended,
        }
        return Reply(state, segment.opening() if segment else b"")

    def on_write(self, header: Header, data: Buffer) -> Reply:
        stream, writer = header["stream"], header["writer"]
        self._claim(header)
        self.disk.spend(len(data))
        if "report" in header:
            self.runs.tallies[stream].report = (str(header["report"][0]), str(header["report"][1]))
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
        if header["stream"] not in self.runs.plan.stages:
            raise Refused("Only a stage has drafts.")
        run, rows, reason = header["run"], header["rows"], header["reason"]
        self.drafts[header["stream"]] = Draft(run, self.clock.now_ns(), bytes(data), rows, reason)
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
        return reading.read(self.runs, header, self.reply_room)

    def on_size(self, header: Header, _: Buffer) -> Reply | None:
        """For a `stage`, which then reads the journal's file itself."""
        run, stage, stream = self.runs[header["run"]], header["stage"], header["stream"]
        if work := header.pop("work", None):  # Taken once, though the request may be asked again.
            self.runs.tallies[stage].busy_s, self.runs.tallies[stage].calls = work
        if stream == run.plan.stages[stage].input:
            run.lags[stage].consumed = header["beyond"]
        log = run.logs.get(stream)
        return Reply({"size": log.size}) if log and log.size > header["beyond"] else None

    def on_draft(self, header: Header, _: Buffer) -> Reply:
        draft = self.drafts.get(header["stream"])
        return Reply({"run": draft.run}, draft.data) if draft else Reply({})

    def on_runs(self, header: Header, _: Buffer) -> Reply | None:
        """The unsealed runs, as soon as they differ from those `known`."""
        runs = self.runs.all.items()
        states = [[n, run.state, run.info.recovered] for n, run in runs if not run.info.sealed]
        return None if states == header.get("known") else Reply({"runs": states})

    def on_latest(self, header: Header, _: Buffer) -> Reply | None:
        """Where each source's latest rows are, as soon as that differs from what is `known`."""
        drafts = {stream: [draft.run, draft.time_ns] for stream, draft in self.drafts.items()}
        latest = {"sources": reading.latest(self.runs), "drafts": drafts}
        return None if latest == header.get("known") else Reply(latest)

    def on_snapshot(self, header: Header, _: Buffer) -> Reply:
        return reading.snapshot(self.runs)

    def on_status(self, header: Header, _: Buffer) -> Reply:
        return Reply(status.describe(self))

    def on_clock(self, header: Header, _: Buffer) -> Reply:
        return Reply({"time_ns": self.clock.now_ns()})

    # The operator.

    def on_new_run(self, header: Header, _: Buffer) -> Reply:
        run = operator.new_run(self.runs, header["name"], header["metadata"], header["request"])
        return Reply(status.describe_run(run))

    def on_pause(self, header: Header, _: Buffer) -> Reply:
        operator.pause(self.runs, bool(header["paused"]))
        return Reply({})

    def on_mark(self, header: Header, _: Buffer) -> Reply:
        return Reply({"time_ns": operator.add_row(self.runs, MARKS, MARKS_LAYOUT, header)})

    def on_decide(self, header: Header, _: Buffer) -> Reply:
        if header.get("run") not in (None, self.runs.recording().info.number):
            raise Refused("That run has ended, so its rows can no longer be decided on.")
        return Reply({"time_ns": operator.add_row(self.runs, DECISIONS, DECISIONS_LAYOUT, header)})

    # The daemon's other processes.

    def on_recomputed(self, header: Header, _: Buffer) -> Reply:
        self.runs[header["run"]].journal.update(recomputed=True)
        return Reply({})

    def on_sealed(self, header: Header, _: Buffer) -> Reply:
        self.runs.note_sealed(header["run"], header["file"])
        return Reply({})

    def on_not_sealed(self, header: Header, _: Buffer) -> Reply:
        run, reason = self.runs[header["run"]], str(header["reason"])
        run.was_tried = True
        if reason != run.obstacle and not self.disk.alarm:
            run.obstacle, message = reason, f"A run waits in its journal to be sealed. {reason}"
            self.runs.event("error", "sealing", message)
        return Reply({})

    def on_damaged(self, header: Header, _: Buffer) -> Reply:
        self.runs.recover(header["run"])
        return Reply({})

    def on_event(self, header: Header, _: Buffer) -> Reply:
        self.runs.event(header["level"], header["kind"], header["message"])
        return Reply({})

    def on_supervise(self, header: Header, _: Buffer) -> Reply:
        """A stop waits only while some run is `sealable`: no source or disk stands in its way."""
        self.processes = header["processes"]
        if header["stop"] and self.runs.live:
            self._stop()
        unsealed = [run for run in self.runs.all.values() if not run.info.sealed]
        hopeful = (run for run in unsealed if not run.awaits_source and not run.was_tried)
        sealable = self.runs.live is not None or (not self.disk.fault and any(hopeful))
        return Reply({"states": [run.state for run in unsealed], "sealable": sealable})

    def _stop(self) -> None:
        for run in self.runs.all.values():
            run.was_tried = False
        if not self.runs.is_gone:
            try:
                self.leases.stop_scripts()
                self.runs.stop()
            except OSError as error:
                self.disk.fail(error)
        self.runs.live = None
