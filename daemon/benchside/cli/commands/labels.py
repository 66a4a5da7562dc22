from pathlib import Path

import click

from benchside.cli.options import FILE


@click.command()
@click.argument("runs", metavar="RUN.h5...", nargs=-1, required=True, type=FILE)
@click.option(
    "-o",
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for labels.csv and the images.",
)
@click.option("--with-model", is_flag=True, help="Add the model's own labels, marked as such.")
def command(runs: tuple[Path, ...], out: Path, with_model: bool) -> None:
    """Export the images that the operator labelled, for `benchside train`."""
    from benchside.cli.labelled_images import TABLE, export_labels
    from benchside.cli.terminal import print_line, print_table, step_progress
    from benchside.recording.checksums import refuse_damaged

    for run in runs:
        refuse_damaged(run)
    with step_progress() as progress:
        export = export_labels(
            runs, out, with_model=with_model, progress=lambda done: progress("Writing images", done)
        )
    counts = sorted(export.counts.items())
    print_table(["Label", "By", "Images"], ([*key, f"{count:,}"] for key, count in counts))
    for note in export.notes:
        print_line(note)
    print_line(f"Wrote {out / TABLE}")
