"""Answering readers. One that is slow is simply further back in the journal."""

from typing import Any

from benchside.hub.protocol import Refused, Reply
from benchside.hub.runs import Runs
from benchside.journal.damage import read_bytes
from benchside.journal.log import StreamLog
from benchside.journal.records import MAGIC

MAX_READ_BYTES = 8 * 2**20
FEW_BYTES = 2**16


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


def read(runs: Runs, request: dict[str, Any], room_bytes: int) -> Reply | None:
    """Whole records from `offset`, and where to go on. None if there is nothing yet.

    One record may be more than was asked for. If it is more than `room_bytes`, it has to wait.
    A client that `reads_files` is only told where many rows end, and costs the hub nothing.
    """
    stream, number, offset = request["stream"], request["run"], request["offset"]
    if offset < 0:
        raise Refused("An offset cannot be negative.")
    run = runs.all.get(number)
    log = run.logs.get(stream) if run else None
    is_astray = run and log and run.info.recovered and not _starts_record(log, offset)
    if log and offset < log.size and not is_astray:
        most_bytes = min(request.get("bytes", MAX_READ_BYTES), MAX_READ_BYTES, room_bytes)
        stop = log.boundary(offset, most_bytes)
        if request.get("reads_files") and stop - offset > FEW_BYTES:
            return Reply({"run": number, "offset": stop, "in_file": True})
        if stop - offset > room_bytes:
            return None
        return Reply({"run": number, "offset": stop}, log.read(offset, stop))
    if run and not run.is_over(stream) and not is_astray:
        return None
    following = next((later for later in runs.all if later > number), None)
    if following is None:
        return Reply({"run": number, "offset": offset, "stopped": True})
    lost = run is None or bool(is_astray) or (run.info.recovered and stream in run.plan.stages)
    return Reply({"run": following, "offset": 0, "missed": lost or following > number + 1})


def _starts_record(log: StreamLog, offset: int) -> bool:
    """A reader that has outlived a power cut may hold an offset into a file since repaired."""
    return offset in (0, log.size) or read_bytes(log.path, offset, offset + len(MAGIC)) == MAGIC


def latest(runs: Runs) -> dict[str, dict[str, Any]]:
    """For each source, the newest run that has rows of it: its `file`, or its streams' `sizes`."""
    found: dict[str, dict[str, Any]] = {
        name: {"run": number, "file": file} for name, (number, file) in runs.last_files.items()
    }
    for number, run in runs.all.items():
        if not run.info.sealed and not run.info.recovered:
            sizes = {name: log.size for name, log in run.logs.items()}
            where = {"run": number, "live": run is runs.live, "sizes": sizes}
            for name, log in run.sources.items():
                if log.rows and number > found.get(name, {}).get("run", 0):
                    found[name] = where
    return found


def snapshot(runs: Runs) -> Reply:
    """The newest run that has rows, and how much of each of its streams to `read`."""
    unsealed = [run for run in runs.all.values() if not run.info.sealed and run.has_rows]
    if not unsealed:
        last = f" The last file is {runs.last_file}." if runs.last_file else ""
        raise Refused(f"The present run has no rows yet.{last}")
    sizes = {name: log.size for name, log in unsealed[-1].logs.items()}
    return Reply({"info": unsealed[-1].info.model_dump_json(), "sizes": sizes})
