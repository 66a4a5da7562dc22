import contextlib
import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchside.cli.options import config_option, running_daemon

if TYPE_CHECKING:
    from benchside.client import Lab


@click.command()
@config_option
@click.option("--watch", is_flag=True, help="Keep it up to date, until Ctrl-C.")
@click.option("--json", "as_json", is_flag=True, help="Print everything, for programs.")
def command(config: Path, watch: bool, as_json: bool) -> None:
    """Show what the daemon is doing."""
    with running_daemon(config) as lab:
        lab.connection.patience_s = 2
        if watch:
            with contextlib.suppress(KeyboardInterrupt):
                _watch(lab, as_json)
        else:
            _print(lab.status(), as_json, indent=2)


def _print(status: dict[str, Any], as_json: bool, indent: int | None) -> None:
    if as_json:
        click.echo(json.dumps(status, indent=indent))
    else:
        from benchside.cli.status_text import describe
        from benchside.cli.terminal import show

        show(describe(status))


def _watch(lab: "Lab", as_json: bool) -> None:
    """Redraws a terminal. Into a pipe it prints one status after another, a line each for JSON."""
    from rich.live import Live

    from benchside.cli.status_text import describe
    from benchside.cli.terminal import console
    from benchside.client import NoDaemon

    redraws = console.is_terminal and not as_json
    with Live(console=console, auto_refresh=False) if redraws else contextlib.nullcontext() as live:
        while True:
            try:
                status = lab.status()
            except NoDaemon as error:
                status = {"error": str(error)}
            if live:
                live.update(describe(status), refresh=True)
            else:
                _print(status, as_json, indent=None)
            time.sleep(1)
