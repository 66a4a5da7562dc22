from functools import partial
from pathlib import Path

import click

from benchside.cli.options import FILE
from benchside.service.logs import printable
from benchside.streams import BenchsideError, Layout, Status


@click.command()
@click.argument(
    "inputs",
    metavar="INPUT...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@click.option("-o", "--out", metavar="OUT.h5", type=FILE, required=True, help="The file to write.")
@click.option("-c", "--config", type=FILE, help="Default: the template that suits the input.")
@click.option("--model", type=FILE, help="From `benchside train` or `benchside save-chain`.")
@click.option("--together", is_flag=True, help="Fit one model to all maps, so that they compare.")
def command(
    inputs: tuple[Path, ...], out: Path, config: Path | None, model: Path | None, together: bool
) -> None:
    """Analyze files, folders or earlier runs, with no daemon.

    An earlier run is analyzed with its own configuration unless -c gives another. The exit code is
    1 if an input was refused or a stage failed, though the rest is still written.
    """
    from benchside.cli import templates
    from benchside.cli.inputs import Inputs
    from benchside.cli.models import with_model
    from benchside.cli.summary import print_streams
    from benchside.cli.terminal import print_line, step_progress
    from benchside.cli.together import fitted_together
    from benchside.recording import open_run
    from benchside.service import analysis
    from benchside.service.configuration import load_plan, make_plan

    are_runs = [path.suffix.lower() in (".h5", ".hdf5", ".nxs") for path in inputs]
    if any(are_runs) and not all(are_runs):
        raise BenchsideError("Give either earlier runs or instrument files, not both.")
    with step_progress() as progress:
        plan = load_plan(config) if config else None
        if all(are_runs):
            with open_run(inputs[0]) as earlier:
                plan, layouts = plan or earlier.plan, partial(_layouts, inputs)
        else:
            files = Inputs(inputs)
            if plan is None:
                name = files.template()
                plan = make_plan(templates.tables(name), Path.cwd(), templates.text(name))
            by_source, plan = files.by_source(plan.sources), files.within(plan)
            layouts = partial(files.layouts, plan)
        if model:
            plan = with_model(plan, model, is_given=config is not None)
        if together:
            progress("Comparing the files", None)
            plan = fitted_together(plan, layouts)
        if all(are_runs):
            reports = analysis.analyze_runs(plan, inputs, out, progress)
        else:
            reports = analysis.analyze_files(plan, by_source, out, progress)

    with open_run(out) as run:
        said = print_streams(run)
        for stage, report in reports.items():
            if report and report not in said:
                print_line(f"{stage}: {report}")
        events = [e for s, e in run.events if s in plan.stages or not all(are_runs)]
        for event in events:
            click.echo(printable(event.message), err=True)
        failed = any(s.status == Status.FAILED for stage in plan.stages for s in run[stage])
    print_line(f"Wrote {out}")
    raise SystemExit(1 if failed or any(event.kind == "refused" for event in events) else 0)


def _layouts(runs: tuple[Path, ...], source: str) -> list[Layout]:
    from benchside.recording import open_run

    layouts = []
    for path in runs:
        with open_run(path) as run:
            layouts += [segment.layout for segment in run.get(source, ())]
    return layouts
