"""Taking writers' records into the journal, each exactly once."""

import contextlib
from typing import Any

from benchside.hub.disk import Disk
from benchside.hub.protocol import Refused
from benchside.hub.run import Run
from benchside.hub.runs import Runs
from benchside.hub.tally import lost_samples
from benchside.journal import records
from benchside.journal.log import StreamLog
from benchside.journal.records import Buffer, Kind, Record
from benchside.streams import Close, Event, Open, Status
from benchside.streams.messages import NO_RESULT

_UNREMARKABLE = (Status.COMPLETE, Status.STOPPED)
_LOST = (
    "Acknowledged rows are missing here: the power or the disk failed, or a pause was cut short."
)


class _NotYet(Exception):
    """The writer must send this record again. The argument is added to the reply."""


class Intake:
    """A reply gives the last sequence number `acknowledged`, and may ask the writer for more.

    `hold` says why the rest must be sent again later. `reopen` says that the hub closed the
    writer's segment, as at the end of a run, and needs its `Open` again, with no writer id.
    """

    def __init__(self, runs: Runs, disk: Disk) -> None:
        self.runs = runs
        self.disk = disk

    def from_source(self, stream: str, writer: int, data: Buffer, waits: bool) -> dict[str, Any]:
        """`waits` is for a writer that can be held up during a pause, and so loses nothing."""
        sequences, asked = self.runs.ledger.sequences[stream], {}
        try:
            for record in records.split(data):
                if not record.writer or (step := record.sequence - sequences.get(writer, 0)) > 0:
                    if record.writer and step > 1:
                        self._mark_loss(stream, record, waits)
                    self._take(stream, record, waits)
                    if record.writer:
                        self.runs.ledger.note(stream, record)
                    if record.kind == Kind.CLOSE:
                        self.runs.enforce_limits()
        except _NotYet as not_yet:
            asked = not_yet.args[0]
        return {"acknowledged": sequences.get(writer, 0), **asked}

    def from_stage(self, run: Run, stream: str, writer: int, data: Buffer) -> dict[str, Any]:
        log = run.log(stream)
        for record in records.split(data):
            if record.sequence > log.sequences.get(writer, 0):
                self._append(stream, log, record)
        return {"acknowledged": log.sequences.get(writer, 0)}

    def _mark_loss(self, stream: str, record: Record, waits: bool) -> None:
        """For a writer that has outlived records of its own, as one on another machine can."""
        if (run := self.runs.receiving(stream)) is None:
            return
        if run.info.paused and not run.log(stream).open_segment:
            return  # They were passed over, by a hub that has since died.
        if waits:  # Its replacement starts from what the journal does hold.
            raise Refused(f'The journal has lost rows of "{stream}", which are taken again.')
        run.log(stream).interrupt(Status.OUTAGE, _LOST)
        event = Event(self.runs.clock.now_ns(), "error", "outage", _LOST)
        numbered = records.encode(event, writer=record.writer, sequence=record.sequence - 1)
        self._append(stream, run.log(stream), lost := records.peek(memoryview(numbered)))
        self.runs.ledger.note(stream, lost)

    def _take(self, stream: str, record: Record, waits: bool) -> None:
        run = self.runs.receiving(stream)
        if run is None:
            raise _NotYet({"hold": "the daemon is stopping"})
        if self.disk.alarm and record.kind in (Kind.OPEN, Kind.BLOCK):
            raise _NotYet({"hold": self.disk.cause})
        if record.kind == Kind.END:
            raise Refused("Only the hub ends a source's stream.")
        log = run.log(stream)
        if log.open_segment is None:
            if not self._needs_storing(run, stream, record, waits):
                if record.kind != Kind.CLOSE and "remember" not in record.meta:
                    return
                record = _memo_of(record)
        elif not record.writer:
            return
        self._append(stream, log, record)
        if record.kind == Kind.CLOSE and run.info.ended_ns:
            with contextlib.suppress(OSError):  # The record is stored. The next tick tries again.
                run.end_sources()

    def _needs_storing(self, run: Run, stream: str, record: Record, waits: bool) -> bool:
        """Decides on a record that finds no segment open."""
        message = records.decode(record)
        if isinstance(message, Close) and (message.status in _UNREMARKABLE or run.info.paused):
            return False
        if run.info.paused and record.kind in (Kind.OPEN, Kind.BLOCK):
            if waits or (isinstance(message, Open) and not message.layout.continuous):
                raise _NotYet({"hold": "recording is paused"})
            self.runs.tallies[stream].passed_over += record.rows
            self.runs.tallies[stream].passed_writer = record.writer
            return False
        if record.kind in (Kind.BLOCK, Kind.CLOSE):
            raise _NotYet({"reopen": True})
        return True

    def _append(self, stream: str, log: StreamLog, record: Record) -> None:
        """Nothing reaches the journal that could later keep the run from being sealed."""
        message, segment = records.decode(record), log.open_segment
        if record.kind == Kind.BLOCK:
            sound = segment is not None and record.rows > 0 and records.fits(segment.layout, record)
        elif isinstance(message, Close):
            sound = segment is not None and bool(
                segment.layout.with_attributes(**message.attributes)
            )
        else:
            sound = segment is None or record.kind in (Kind.EVENT, Kind.MEMO)
        if log.ended or not sound or not isinstance(record.meta.get("remember", {}), dict):
            raise Refused(f'A record does not fit what "{stream}" holds so far.')
        log.append(record)
        tally = self.runs.tallies[stream]
        tally.bytes += record.size
        if segment and record.kind == Kind.BLOCK:
            tally.rows += record.rows
            tally.lost_rows += lost_samples(segment.layout, record)
            rate_hz = segment.layout.attributes.get("rate_hz")
            tally.rate_hz = (
                rate_hz if isinstance(rate_hz, int | float) and 0 < rate_hz < 1e12 else 0
            )
            tally.last_row_ns = self.runs.clock.now_ns()
        elif isinstance(message, Event):
            tally.count(message)
            self.runs.events.announce(stream, message)
        elif isinstance(message, Close):
            self._closed(stream, message)

    def _closed(self, stream: str, close: Close) -> None:
        """Tells the operator of a stage with no result, unless its input has told them."""
        tally = self.runs.tallies[stream]
        tally.last_close = close
        tally.failures += close.status == Status.FAILED
        dropped = close.attributes.get("dropped_rows")
        tally.lost_rows += dropped if isinstance(dropped, int) and 0 < dropped < 2**48 else 0
        stage = self.runs.plan.stages.get(stream)
        if stage and close.reason and close.status in NO_RESULT:
            upstream = self.runs.tallies[stage.input].last_close
            if upstream is None or upstream.reason != close.reason:
                now_ns, failed = self.runs.clock.now_ns(), close.status == Status.FAILED
                event = Event(now_ns, "error" if failed else "warning", close.status, close.reason)
                self.runs.events.announce(stream, event)


def _memo_of(record: Record) -> Record:
    """All that the ledger needs of a record: its sequence number and its memo."""
    memo = {"remember": record.meta.get("remember", {})}
    framed = records.frame(Kind.MEMO, memo, writer=record.writer, sequence=record.sequence)
    return records.peek(memoryview(framed))
