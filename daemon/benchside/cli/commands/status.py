import json
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from benchside.cli.options import config_option, running_daemon

RECENT_EVENTS = 8


@click.command()
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print everything, for programs.")
def command(config: Path, as_json: bool) -> None:
    """Show what the daemon is doing."""
    with running_daemon(config) as lab:
        status = lab.status()
    if as_json:
        click.echo(json.dumps(status, indent=2))
    else:
        _print(status)


def _print(status: dict[str, Any]) -> None:
    from benchside.cli.terminal import print_events, print_line, print_table

    free = f"{status['free_bytes'] / 1e9:,.1f} GB free"
    print_line(f"{status['state'].capitalize()}, to {status['folder']} ({free})")
    if status["alarm"]:
        print_line(f"ALARM: {status['alarm']}")
    if run := status["run"]:
        since = datetime.fromtimestamp(run["started_ns"] / 1e9)
        about = [run["name"] or "unnamed", *(f"{k}: {v}" for k, v in run["metadata"].items())]
        print_line(f"Run: {', '.join(about)}; since {since:%H:%M:%S}; {run['bytes'] / 1e6:,.1f} MB")
    if status["unsealed"]:
        print_line(f"Earlier runs still being finished: {len(status['unsealed'])}")
    if status["last_file"]:
        print_line(f"Last file: {status['last_file']}")
    if streams := status["sources"] | status["stages"]:
        print_line()
        print_table(
            ["Stream", "Type", "State", "Rows in run", "Rows/s", ""],
            (
                [name, s["type"], s["state"], _rows(s), f"{s['rows_per_s']:,.0f}", s["detail"]]
                for name, s in streams.items()
            ),
        )
    if status["events"]:
        print_line()
        print_events(status["events"][-RECENT_EVENTS:])


def _rows(stream: dict[str, Any]) -> str:
    return (
        f"{stream['draft_rows']:,} (draft)" if stream.get("draft_rows") else f"{stream['rows']:,}"
    )
