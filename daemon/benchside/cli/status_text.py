"""The daemon's status, described for a terminal."""

from datetime import datetime
from typing import Any

from rich.console import Group, RenderableType

from benchside.cli.terminal import event_line, line, table

RECENT_EVENTS = 8


def describe(status: dict[str, Any]) -> RenderableType:
    if "error" in status:
        return line(status["error"])
    free = f"{status['free_bytes'] / 1e9:,.1f} GB free"
    lines = [f"{status['state'].capitalize()}, to {status['folder']} ({free})"]
    if status["alarm"]:
        lines.append(f"ALARM: {status['alarm']}")
    if run := status["run"]:
        since = datetime.fromtimestamp(run["started_ns"] / 1e9)
        about = [run["name"] or "unnamed", *(f"{k}: {v}" for k, v in run["metadata"].items())]
        lines.append(
            f"Run: {', '.join(about)}; since {since:%H:%M:%S}; {run['bytes'] / 1e6:,.1f} MB"
        )
    if status["unsealed"]:
        lines.append(f"Earlier runs still being finished: {len(status['unsealed'])}")
    if status["last_file"]:
        lines.append(f"Last file: {status['last_file']}")
    parts: list[RenderableType] = [*map(line, lines)]
    if streams := status["sources"] | status["stages"]:
        headings = ["Stream", "Type", "State", "Rows in run", "Rows/s", ""]
        parts += ["", table(headings, [_row(name, stream) for name, stream in streams.items()])]
    if status["events"]:
        parts += ["", *(line(event_line(event)) for event in status["events"][-RECENT_EVENTS:])]
    return Group(*parts)


def _row(name: str, stream: dict[str, Any]) -> list[str]:
    lag = f", {stream['lag_s']:.0f} s behind" if stream.get("lag_s", 0) >= 1 else ""
    rows = f"{stream['rows']:,}"
    if stream.get("draft_rows"):
        rows = f"{stream['draft_rows']:,} (draft)"
    rate = f"{stream['rows_per_s']:,.0f}"
    return [name, stream["type"], stream["state"] + lag, rows, rate, stream["detail"]]
