import signal
from pathlib import Path

import click

from benchside.cli.options import FILE


@click.command()
@click.argument(
    "inputs",
    metavar="INPUT...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, readable=False, path_type=Path),
)
@click.option(
    "-o",
    "--out",
    metavar="OUT",
    type=click.Path(path_type=Path),
    required=True,
    help="The .h5 file to write, or with --each the folder.",
)
@click.option("-c", "--config", type=FILE, help="Default: the template that suits the input.")
@click.option("--model", type=FILE, help="From `benchside train` or `benchside save-chain`.")
@click.option("--together", is_flag=True, help="Fit one model to all maps, so that they compare.")
@click.option("--each", is_flag=True, help="Write a result for each file, and a summary. Resumes.")
@click.option(
    "-j", "--jobs", type=click.IntRange(1), help="With --each: files at once. Default: all cores."
)
@click.option("--scheduler", metavar="ADDRESS", help="With --each: work on this Dask cluster.")
def command(
    inputs: tuple[Path, ...],
    out: Path,
    config: Path | None,
    model: Path | None,
    together: bool,
    each: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Analyze files, folders or earlier runs, with no daemon.

    An earlier run is analyzed with its own configuration unless -c gives another. The exit code is
    1 if an input was refused or a stage failed, though the rest is still written.
    """
    # So that a cluster's time limit leaves no temporary journal, which is as large as the input.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not each:
        if jobs or scheduler:
            raise click.UsageError("--jobs and --scheduler need --each.")
        from benchside.cli.analyzing import analyze_into_one

        raise SystemExit(
            0 if analyze_into_one(inputs, out, config, model, together=together) else 1
        )

    if together:
        raise click.UsageError(
            "--together makes one file. To compare results of --each, give a chain as --model."
        )
    if jobs and scheduler:
        raise click.UsageError("On a cluster, its workers' threads decide how many jobs run.")
    if out.is_file() or out.suffix.lower() == ".h5":
        raise click.UsageError(f"With --each, -o names a folder, which {out} is not.")
    from benchside.cli.batch.planning import Planner
    from benchside.cli.batch.run import run_batch

    planner = Planner(inputs, out.resolve(), config, model)
    raise SystemExit(0 if run_batch(planner, jobs, scheduler) else 1)
