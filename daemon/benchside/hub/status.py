"""The answer to `benchside status`, from which the dashboard and the metrics are made too."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from benchside.hub.run import Run
from benchside.hub.tally import Tally
from benchside.journal.plan import RESERVED_STREAMS
from benchside.streams.messages import NO_RESULT
from benchside.streams.outlet import TROUBLE

if TYPE_CHECKING:
    from benchside.hub.hub import Hub


def describe_run(run: Run) -> dict[str, Any]:
    about = run.info.model_dump(include={"number", "name", "metadata", "started_ns", "recovered"})
    return about | {"state": run.state, "bytes": run.size}


def describe(hub: "Hub") -> dict[str, Any]:
    runs, live = hub.runs, hub.runs.live
    names = dict.fromkeys([*runs.plan.sources, *hub.leases.held, *(live.sources if live else ())])
    unsealed = (run for run in runs.all.values() if run is not live and not run.info.sealed)
    bytes_per_s = sum(tally.bytes_per_s for tally in runs.tallies.values())
    return {
        "state": "stopping" if live is None else "paused" if live.info.paused else "recording",
        "time_ns": hub.clock.now_ns(),
        "started_ns": hub.started_ns,
        "alarm": hub.disk.alarm,
        "folder": str(runs.folders.runs),
        "free_bytes": hub.disk.free,
        "room_bytes": hub.disk.room,
        "disk_left_s": max(0, hub.disk.room) / bytes_per_s if bytes_per_s >= 1 else None,
        "run": describe_run(live) if live else None,
        "unsealed": [describe_run(run) for run in unsealed],
        "runs_sealed": runs.sealed_count,
        "last_file": runs.last_file,
        "sources": {name: _source(hub, name) for name in names if name not in RESERVED_STREAMS},
        "stages": {name: _stage(hub, name) for name in runs.plan.stages},
        "processes": hub.processes,
        "events": [{"stream": stream, **asdict(event)} for stream, event in runs.events.recent],
    }


def _stream(hub: "Hub", name: str) -> tuple[Tally, dict[str, Any]]:
    live, tally = hub.runs.live, hub.runs.tallies.get(name, Tally())
    log = live.logs.get(name) if live else None
    recent = reversed(hub.runs.events.recent)
    errors = (
        event.message for stream, event in recent if stream == name and event.level == "error"
    )
    return tally, {
        "rows": log.rows if log else 0,
        "total_rows": tally.rows,
        "total_bytes": tally.bytes,
        "rows_per_s": tally.rows_per_s,
        "last_row_ns": tally.last_row_ns,
        "warnings": dict(tally.warnings),
        "last_error": next(errors, ""),
    }


def _source(hub: "Hub", name: str) -> dict[str, Any]:
    tally, counts = _stream(hub, name)
    part = hub.runs.plan.sources.get(name)
    state, detail = tally.report if name in hub.leases.held else ("no writer", "")
    return {
        "type": part.type if part else "",
        "state": state or "publishing",
        "in_trouble": state in TROUBLE,
        "detail": detail,
        **counts,
        "rate_hz": tally.rate_hz,
        "lost_rows": tally.lost_rows,
        "refusals": tally.warnings["refused"],
    }


def _stage(hub: "Hub", name: str) -> dict[str, Any]:
    tally, counts = _stream(hub, name)
    (state, detail), close, draft = tally.report, tally.last_close, hub.drafts.get(name)
    if draft:
        state, detail = "drafting", draft.reason or detail
    elif close and close.reason and close.status in NO_RESULT:
        state, detail = close.status, close.reason
    working = (run for run in hub.runs.all.values() if name in run.lags and not run.is_over(name))
    part = hub.runs.plan.stages[name]
    return {
        "type": part.type,
        "input": part.input,
        "state": state if state not in ("", "working") else "ready",
        "detail": detail,
        **counts,
        "draft_rows": draft.rows if draft else None,
        "lag_s": max((run.lags[name].seconds(hub.clock.now_ns()) for run in working), default=0),
        "busy_s": tally.busy_s,
        "calls": tally.calls,
        "failures": tally.failures,
    }
