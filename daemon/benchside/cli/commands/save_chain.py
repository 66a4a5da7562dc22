from pathlib import Path

import click

from benchside.cli.options import FILE
from benchside.streams.files import refuse_existing


@click.command()
@click.argument("path", metavar="RUN.h5", type=FILE)
@click.option(
    "-o", "--out", metavar="CHAIN.h5", type=FILE, required=True, help="The file to write."
)
@click.option("--stage", metavar="NAME", help="The stage of clusters, if the run has several.")
def command(path: Path, out: Path, stage: str | None) -> None:
    """Save a run's cleaning, components and clusters, to apply them to later maps."""
    from benchside.cli.chains import chain_of
    from benchside.cli.terminal import print_line
    from benchside.processing.chains.chain import CHAIN_FILE
    from benchside.recording import open_run
    from benchside.recording.checksums import refuse_damaged

    refuse_existing(out)
    refuse_damaged(path)
    with open_run(path) as run:
        chain = chain_of(run, stage)
    out.parent.mkdir(parents=True, exist_ok=True)
    CHAIN_FILE.save(chain, out)
    print_line(f"Wrote {out}. Apply it with: benchside analyze MAP -o OUT.h5 --model {out}")
