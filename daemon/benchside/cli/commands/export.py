from pathlib import Path

import click

from benchside.cli.options import FILE
from benchside.streams import BenchsideError

MOST_LISTED = 20


@click.command()
@click.argument("path", metavar="RUN.h5", type=FILE)
@click.option(
    "-o",
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Default: a folder named after the run, beside it.",
)
@click.option(
    "-s", "--stream", "streams", metavar="NAME", multiple=True, help="Only this. May be repeated."
)
@click.option(
    "--format",
    "only",
    type=click.Choice(["csv", "tiff"], case_sensitive=False),
    help="Only tables, or only maps and images.",
)
@click.option(
    "--step",
    type=click.FloatRange(0, min_open=True),
    help="The pixel size of maps, in the unit of x. Default: the scan's own.",
)
@click.option("--salvage", is_flag=True, help="Go on although the run's checksum is wrong.")
def command(
    path: Path,
    out: Path | None,
    streams: tuple[str, ...],
    only: str | None,
    step: float | None,
    salvage: bool,
) -> None:
    """Write a run's streams as CSV tables, and its maps and images as TIFF files.

    No file is overwritten.
    """
    from benchside.cli.terminal import print_line, step_progress
    from benchside.recording import open_run
    from benchside.recording.checksums import refuse_damaged
    from benchside.recording.export import FORMATS, export_run

    out = out or path.with_suffix("" if path.suffix else ".export")
    if not salvage:
        refuse_damaged(path)
    with open_run(path) as run, step_progress() as progress:
        formats = [only] if only else FORMATS
        done = export_run(run, out, streams=streams, formats=formats, step=step, progress=progress)
    for reason in done.left_out[:MOST_LISTED]:
        print_line(f"No TIFF for {reason.replace('Give a step', 'Give --step')}")
    if more := done.left_out[MOST_LISTED:]:
        print_line(f"Nor for {len(more):,} more.")
    if not done.files:
        raise BenchsideError(f"Nothing in {path} can be exported in this way.")
    tables = sum(file.suffix == ".csv" for file in done.files)
    print_line(f"Wrote {tables:,} CSV and {len(done.files) - tables:,} TIFF files to {out}")
