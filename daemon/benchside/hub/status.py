"""The answer to `benchside status`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from benchside.hub.run import Run
from benchside.journal.plan import EVENTS

if TYPE_CHECKING:
    from benchside.hub.hub import Hub


def describe_run(run: Run) -> dict[str, Any]:
    info = run.info
    return {
        **info.model_dump(include={"number", "name", "metadata", "started_ns", "recovered"}),
        "state": run.state,
        "bytes": run.size,
        "streams": [name for name, log in run.logs.items() if log.size],
    }


def describe(hub: "Hub") -> dict[str, Any]:
    runs, live = hub.runs, hub.runs.live
    plan = runs.plan
    published = [*hub.leases.held, *(live.sources if live else ())]
    sources = dict.fromkeys(name for name in [*plan.sources, *published] if name != EVENTS)
    paused = live is not None and live.info.paused
    return {
        "state": "stopping" if live is None else "paused" if paused else "recording",
        "alarm": hub.intake.disk_alarm,
        "folder": str(runs.folders.runs),
        "free_bytes": hub.free_bytes(),
        "run": describe_run(live) if live else None,
        "unsealed": [
            describe_run(run)
            for run in runs.all.values()
            if run is not live and not run.info.sealed
        ],
        "last_file": hub.last_file,
        "sources": {name: _stream(hub, name) for name in sources},
        "stages": {name: _stream(hub, name) for name in plan.stages},
        "processes": hub.processes,
        "events": [{"stream": stream, **asdict(event)} for stream, event in runs.recent],
    }


def _stream(hub: "Hub", name: str) -> dict[str, Any]:
    plan, live = hub.runs.plan, hub.runs.live
    part = plan.sources.get(name) or plan.stages.get(name)
    log = live.logs.get(name) if live else None
    state, detail = hub.reports.get(name, ("", ""))
    close = hub.intake.last_close.get(name)
    if name in plan.stages:
        if draft := hub.drafts.get(name):
            state, detail = "drafting", draft.reason or detail
        elif close and close.reason and close.status in ("failed", "skipped"):
            state, detail = close.status, close.reason
    elif name not in hub.leases.held:
        state, detail = "no writer" if part else "", ""
    errors = (e.message for s, e in reversed(hub.runs.recent) if s == name and e.level == "error")
    return {
        "type": part.type if part else "",
        "state": state or ("publishing" if name in hub.leases.held else "idle"),
        "detail": detail,
        "rows": log.rows if log else 0,
        "total_rows": hub.intake.rows[name],
        "rows_per_s": hub.rates.get(name, 0.0),
        "draft_rows": hub.drafts[name].rows if name in hub.drafts else None,
        "last_error": next(errors, ""),
    }
