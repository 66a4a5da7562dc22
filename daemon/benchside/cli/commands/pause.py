from pathlib import Path

import click

from benchside.cli.options import config_option, running_daemon


@click.command()
@config_option
def command(config: Path) -> None:
    """Pause: files wait in their folders, and live rows are not recorded."""
    with running_daemon(config) as lab:
        lab.pause()
    click.echo("Paused. Live rows are not recorded until `benchside resume`.")
