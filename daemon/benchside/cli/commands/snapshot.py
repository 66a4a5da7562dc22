from pathlib import Path

import click

from benchside.cli.options import FILE, config_option, running_daemon


@click.command()
@click.argument("out", metavar="OUT.h5", type=FILE)
@config_option
def command(out: Path, config: Path) -> None:
    """Write the run so far, with its results, while recording goes on."""
    from benchside.cli.terminal import print_line, step_progress
    from benchside.service.snapshot import snapshot

    with running_daemon(config) as lab, step_progress() as progress:
        snapshot(lab, out, progress)
    print_line(f"Wrote {out}")
