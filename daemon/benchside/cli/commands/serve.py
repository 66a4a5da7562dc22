from pathlib import Path

import click

from benchside.cli.options import config_argument


@click.command()
@config_argument
def command(config: Path) -> None:
    """Run the daemon. Ctrl-C or SIGTERM seals the run."""
    from benchside.cli.serving import note_start, serve_until_stopped

    note_start()
    serve_until_stopped(config)
