from pathlib import Path

import click

from benchside.cli.options import config_option, running_daemon


@click.command()
@click.argument("label")
@config_option
def command(label: str, config: Path) -> None:
    """Put a marker into the run, at the present time."""
    with running_daemon(config) as lab:
        lab.mark(label)
