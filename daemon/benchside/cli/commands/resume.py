from pathlib import Path

import click

from benchside.cli.options import config_option, running_daemon


@click.command()
@config_option
def command(config: Path) -> None:
    """Record again after a pause."""
    with running_daemon(config) as lab:
        lab.resume()
    click.echo("Recording.")
