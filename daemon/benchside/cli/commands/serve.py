import sys
from pathlib import Path

import click

from benchside.cli.options import config_argument


@click.command()
@config_argument
def command(config: Path) -> None:
    """Run the daemon. Ctrl-C or SIGTERM seals the run."""
    from benchside.cli.serving import note_start, serve_until_stopped

    note_start()
    # Anything but a terminal is a log, and the secret stays out of logs.
    serve_until_stopped(config, show_secret=sys.stdout.isatty())
