from pathlib import Path
from typing import TYPE_CHECKING

import click

from benchside.cli.options import FILE
from benchside.service.logs import printable
from benchside.streams import BenchsideError, Status

if TYPE_CHECKING:
    from benchside.journal.plan import Plan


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
@click.option("--model", type=FILE, help="A model from `benchside train`.")
def command(inputs: tuple[Path, ...], out: Path, config: Path | None, model: Path | None) -> None:
    """Analyze files, folders or earlier runs, with no daemon.

    An earlier run is analyzed with its own configuration unless -c gives another. The exit code is
    1 if an input was refused or a stage failed, though the rest is still written.
    """
    from benchside.cli import templates
    from benchside.cli.inputs import Inputs
    from benchside.cli.summary import print_streams
    from benchside.cli.terminal import print_line, step_progress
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
                plan = _with_model(plan or earlier.plan, model)
            reports = analysis.analyze_runs(plan, inputs, out, progress)
        else:
            files = Inputs(inputs)
            if plan is None:
                name = files.template()
                plan = make_plan(templates.tables(name), Path.cwd(), templates.text(name))
            by_source, plan = files.by_source(plan.sources), _with_model(files.within(plan), model)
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


def _with_model(plan: "Plan", model: Path | None) -> "Plan":
    if model is None:
        return plan
    if not model.is_file():
        raise BenchsideError(f"There is no model {model}. `benchside train` makes one.")
    users = {name: part for name, part in plan.stages.items() if "model" in part.settings}
    if not users:
        raise BenchsideError("None of the stages for this input uses a model.")
    for part in users.values():
        part.settings["model"] = str(model.absolute())
    return plan
