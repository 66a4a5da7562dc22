from pathlib import Path

import click

from benchside.cli.options import FILE


@click.command()
@click.argument("runs", metavar="RUN.h5...", nargs=-1, required=True, type=FILE)
@click.option(
    "-o",
    "--out",
    metavar="OUT.html",
    type=FILE,
    help="Default: RUN.html beside the run, or comparison.html here.",
)
@click.option("--jung", is_flag=True, help="Cluster each map by whole spectra, PCA and ICA, timed.")
@click.option("--full", is_flag=True, help="Show every map, image and flagged row, however many.")
@click.option(
    "--figures",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also save each figure there, as PNG and SVG.",
)
def command(
    runs: tuple[Path, ...], out: Path | None, jung: bool, full: bool, figures: Path | None
) -> None:
    """Write a run's figures, flags and settings as one HTML file. Several runs are compared.

    An earlier report is replaced; any other file is left alone.
    """
    from benchside.cli.terminal import print_line, step_progress
    from benchside.recording.checksums import refuse_damaged
    from benchside.report import write_report

    for run in runs:
        refuse_damaged(run)
    out = out or (Path("comparison.html") if runs[1:] else runs[0].with_suffix(".html"))
    with step_progress() as progress:
        write_report(
            runs, out, jung=jung, full=full, figures=figures, progress=lambda s: progress(s, None)
        )
    print_line(f"Wrote {out}" + (f", and its figures to {figures}" if figures else ""))
