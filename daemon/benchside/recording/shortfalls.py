"""What a run lacks, by its own account: segments cut short, lost samples and refused files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from benchside.recording.reader import StoredRun
from benchside.recording.stored import StoredSegment
from benchside.streams import Status
from benchside.streams.messages import LOSSES

MISSING_EVENTS = ("refused", "damaged", "disk")


@dataclass(frozen=True)
class Finding:
    """A `note` tells of an end that someone intended, such as a pause."""

    kind: Literal["damaged", "missing", "note"]
    where: str
    message: str


def shortfalls(run: StoredRun, alive: Callable[[], None] = lambda: None) -> Iterator[Finding]:
    """`alive` is called before each step, none of which should take long."""
    for stream in run:
        stage = run.plan.stages.get(stream)
        inherited = {(s.status, s.reason) for s in run.get(stage.input, ())} if stage else set()
        for number, segment in enumerate(run[stream], 1):
            alive()
            file = f" ({segment.attributes['file']})" if "file" in segment.attributes else ""
            where = f"{stream}, segment {number}{file}"
            if (segment.status, segment.reason) not in inherited:
                yield from _ending(segment, where)
            if not stage and (lost := _lost_rows(segment, alive)):
                message = f"{lost:,} of {segment.rows:,} rows were lost, and hold NaN."
                yield Finding("missing", where, message)
    for stream, event in run.events:
        if event.level == "error" and event.kind in MISSING_EVENTS:
            yield Finding("missing", stream or "the daemon", f"{event.kind}: {event.message}")


def usual_stops(run: StoredRun, stream: str) -> set[tuple[Status, str]]:
    """The status and reason of its source's segments that lack nothing for having been stopped."""
    return {(s.status, s.reason) for s in run.get(run.plan.root(stream), ()) if _is_usual_stop(s)}


def _is_usual_stop(segment: StoredSegment) -> bool:
    """Samples must stop some time, but a map that was stopped lacks its last points."""
    return segment.status == Status.STOPPED and segment.layout.continuous


def _ending(segment: StoredSegment, where: str) -> Iterator[Finding]:
    if segment.status == Status.COMPLETE or _is_usual_stop(segment):
        return
    is_missing = segment.status in (Status.STOPPED, *LOSSES)
    if not is_missing and not segment.reason:
        return
    after = f" after row {segment.rows:,}" if segment.rows else ""
    message = f"{segment.status}{after}: {segment.reason}"
    yield Finding("missing" if is_missing else "note", where, message)


def _lost_rows(segment: StoredSegment, alive: Callable[[], None]) -> int:
    layout, lost = segment.layout, 0
    signal = layout.fields.get(layout.signal)
    if layout.continuous and signal and signal.array_dtype.kind == "f":
        for block in segment.blocks(names=[layout.signal]):
            alive()
            lost += int(np.isnan(block[layout.signal]).reshape(block.rows, -1).all(axis=1).sum())
    return lost
