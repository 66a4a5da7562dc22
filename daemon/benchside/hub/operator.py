"""What the operator asks of the hub."""

from typing import Any

from benchside.hub.protocol import Refused
from benchside.hub.run import Run
from benchside.hub.runs import Runs
from benchside.journal import records
from benchside.streams import Block, Layout, Open, Status
from benchside.streams.layout import check_name

MAX_TEXT = 10_000


def new_run(runs: Runs, name: str, metadata: dict[str, str], request: int) -> Run:
    _check_text(name, *metadata.values())
    for key in metadata:
        check_name(key, "piece of metadata")
        if key in ("default", "NX_class"):
            raise Refused(f'"{key}" means something to NeXus. Choose another name.')
    live = runs.recording()
    if any(run.info.request == request for run in runs.all.values()):
        return live
    return runs.roll_over("A new run was requested.", name=name, metadata=metadata, request=request)


def pause(runs: Runs, paused: bool) -> None:
    run = runs.recording()
    if paused == run.info.paused:
        return
    if paused:
        run.split(Status.PAUSED, "Recording was paused.")
    else:
        _note_passed_over(runs, run)
    run.journal.update(paused=paused)
    missed = []
    for stream, tally in runs.tallies.items():
        if tally.passed_over:
            missed.append(f"{tally.passed_over:,} rows of {stream}")
            tally.passed_over = 0
    resumed = f"Recording resumed, without {', '.join(missed)}." if missed else "Recording resumed."
    runs.event("info", "pause", "Recording was paused." if paused else resumed)


def add_row(runs: Runs, stream: str, layout: Layout, request: dict[str, Any]) -> int:
    """Adds the row whose fields `request` holds, and returns its time.

    `writer` and a rising `sequence` identify the request. It may have a `time_ns`, by our clock.
    """
    log, writer, sequence = runs.recording().log(stream), request["writer"], request["sequence"]
    time_ns = log.segments[-1].last_time_ns if log.segments else 0
    if sequence > runs.ledger.sequences[stream].get(writer, 0):
        now_ns = runs.clock.now_ns()
        # One mark from a clock that is far ahead would otherwise drag all later ones with it.
        time_ns = max(time_ns, min(int(request.get("time_ns") or now_ns), now_ns + 10**9))
        values = {name: time_ns if name == "time" else request[name] for name in layout.fields}
        _check_text(*(value for value in values.values() if isinstance(value, str)))
        row = layout.conform(Block({name: [value] for name, value in values.items()}))
        record = records.peek(memoryview(records.encode(row, writer=writer, sequence=sequence)))
        if not log.open_segment:
            log.write(Open(layout))
        log.append(record)
        runs.ledger.note(stream, record)
        runs.tallies[stream].rows += 1
    return time_ns


def _note_passed_over(runs: Runs, run: Run) -> None:
    """Stores how far each writer has come, or the next hub would take the pause for a loss."""
    for stream, tally in runs.tallies.items():
        if writer := tally.passed_writer:
            sequence = runs.ledger.sequences[stream].get(writer, 0)
            memo = records.frame(records.Kind.MEMO, {}, writer=writer, sequence=sequence)
            run.log(stream).append(records.peek(memoryview(memo)))
            tally.passed_writer = 0


def _check_text(*texts: object) -> None:
    if not all(isinstance(text, str) and len(text) <= MAX_TEXT for text in texts):
        raise Refused(f"Names, notes and labels are text of at most {MAX_TEXT:,} characters.")
