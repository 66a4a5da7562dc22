from pathlib import Path

import click

from benchside.cli.options import FILE


@click.command()
@click.argument("path", metavar="RUN.h5", type=FILE)
def command(path: Path) -> None:
    """Describe a run's file: its streams, what fell short, and its events."""
    from benchside.cli.summary import print_run
    from benchside.recording import open_run
    from benchside.recording.checksums import refuse_damaged

    with open_run(path) as run:
        try:
            print_run(run)
        except Exception:
            refuse_damaged(path)  # Not beforehand, which would read all of a large file.
            raise
