"""Answering readers. One that is slow is simply further back in the journal."""

from benchside.hub.protocol import Refused, Reply
from benchside.hub.runs import Runs
from benchside.journal.index import read_bytes

MAX_READ_BYTES = 8 * 2**20


def position(runs: Runs, stream: str, start: str) -> Reply:
    """Where a subscription begins, with the `Open` record of the segment that it lands in."""
    live = runs.recording()
    if start == "run":
        return Reply({"run": live.info.number, "offset": 0})
    if start != "now":
        raise Refused(f'A subscription starts "now" or at the "run", not at {start!r}.')
    run = next(run for run in runs.all.values() if not run.is_over(stream))
    log = run.logs.get(stream)
    opening = log.open_segment.opening() if log and log.open_segment else b""
    return Reply({"run": run.info.number, "offset": log.size if log else 0}, opening)


def read(runs: Runs, stream: str, number: int, offset: int, most_bytes: int) -> Reply | None:
    """Whole records from `offset`, and where to go on. None if there is nothing yet."""
    run = runs.all.get(number)
    log = run.logs.get(stream) if run else None
    if log and offset < log.size:
        stop = log.boundary(offset, min(most_bytes, MAX_READ_BYTES))
        return Reply({"run": number, "offset": stop}, read_bytes(log.path, offset, stop))
    if run and not run.is_over(stream):
        return None
    following = next((later for later in runs.all if later > number), None)
    if following is None:
        return Reply({"run": number, "offset": offset, "stopped": True})
    lost = run is None or (run.info.recovered and stream in run.plan.stages)
    return Reply({"run": following, "offset": 0, "missed": lost or following > number + 1})
