"""`analyze` without `--each`: all inputs go into one file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchside.cli.inputs import Inputs, template_plan
from benchside.cli.models import rerun_plan, with_model
from benchside.cli.summary import print_streams
from benchside.cli.terminal import print_line, print_note, step_progress
from benchside.cli.together import fitted_together
from benchside.recording import open_run
from benchside.recording.checksums import refuse_damaged
from benchside.service import analysis, earlier, plugins
from benchside.service.configuration import load_plan
from benchside.streams import BenchsideError, Layout, Status


def analyze_into_one(
    inputs: Sequence[Path], out: Path, config: Path | None, model: Path | None, *, together: bool
) -> bool:
    """Returns whether all went well."""
    are_runs = all(map(earlier.is_run, inputs))
    if not are_runs and any(map(earlier.is_run, inputs)):
        raise BenchsideError("Give either earlier runs or instrument files, or else add --each.")
    if out.is_dir():
        raise BenchsideError(f"{out} is a folder. Name a file, or add --each for one from each.")
    broken: list[str] = []
    with step_progress() as progress:
        if are_runs:
            refuse_damaged(inputs[0])
            with open_run(inputs[0]) as run:
                given = load_plan(config, run.sources) if config else None
                plan = rerun_plan(run, given, model, tell=print_note)
            layouts = partial(_layouts, inputs)
        else:
            files = Inputs(inputs)
            plan = load_plan(config) if config else template_plan(files.template())
            for reason in (broken := plugins.broken_in(plan)):
                print_note(reason)
            by_source = files.by_source(plan)
            plan = with_model(files.within(plan), model, is_given=bool(config))
            layouts = partial(files.layouts, plan)
        if together:
            progress("Comparing the files", None)
            plan = fitted_together(plan, layouts)
        if are_runs:
            reports = analysis.analyze_runs(plan, inputs, out, progress)
        else:
            reports = analysis.analyze_files(plan, by_source, out, progress)
    return _describe(out, reports, is_rerun=are_runs) and not broken


def _describe(out: Path, reports: dict[str, str], *, is_rerun: bool) -> bool:
    with open_run(out) as run:
        said, stages = print_streams(run), run.plan.stages
        for stage, report in reports.items():
            if report and report not in said:
                print_line(f"{stage}: {report}")
        events = [event for stream, event in run.events if stream in stages or not is_rerun]
        for event in events:
            print_note(event.message)
        failed = any(segment.status == Status.FAILED for stage in stages for segment in run[stage])
    print_line(f"Wrote {out}")
    return not failed and not any(event.kind == "refused" for event in events)


def _layouts(runs: Sequence[Path], source: str) -> list[Layout]:
    layouts = []
    for path in runs:
        with open_run(path) as run:
            layouts += [segment.layout for segment in run.get(source, ())]
    return layouts
