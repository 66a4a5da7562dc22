"""The plan by which an earlier run is analyzed again."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from benchside.client.locate import read_configuration
from benchside.journal.moving import moved
from benchside.journal.plan import OPERATOR_STREAMS, SCRIPT, Part, Plan
from benchside.processing.function import FunctionSettings
from benchside.recording import StoredRun
from benchside.service.configuration import load_plan, make_plan
from benchside.service.hosting import stage_spec
from benchside.streams import BenchsideError, Status
from benchside.streams.layout import check_name

RUN_SUFFIXES = (".h5", ".hdf5", ".nxs")


def is_run(path: Path) -> bool:
    return path.suffix.lower() in RUN_SUFFIXES


def load_plan_for(run: StoredRun, config: Path) -> Plan:
    """A configuration for earlier runs need not declare the sources that they recorded."""
    text, tables = read_configuration(config)
    if "sources" in tables:
        return load_plan(config)
    sources = {name: {"driver": SCRIPT} for name in run.sources if name not in OPERATOR_STREAMS}
    try:
        return make_plan(tables | {"sources": sources}, config.absolute().parent, text)
    except BenchsideError as error:
        raise BenchsideError(f"{config}: {error}") from None


def plan_for(run: StoredRun, given: Plan | None) -> Plan:
    """The stages of `given`, or else the run's own. The sources stay as they were recorded."""
    for name in (*run, *run.plan.sources, *run.plan.stages):
        check_name(name, f"stream of {run.path}")
    if given:
        return given.model_copy(update={"sources": run.plan.sources}, deep=True)
    for name, stage in run.plan.stages.items():
        if isinstance(stage_spec(stage).settings, FunctionSettings):
            raise BenchsideError(
                f'{run.path}: the stage "{name}" is a Python function, and code that a run names '
                "or carries is never run. Give -c with a configuration of your own."
            )
    return run.plan.model_copy(deep=True)


def find_moved_files(run: StoredRun, plan: Plan, tell: Callable[[str], None]) -> None:
    """Mends the paths that `plan` has from `run`, where the run has moved with its models."""
    beside_run = moved(plan, run.path.absolute().parent)
    for name, stage in plan.stages.items():
        if all(segment.status == Status.SKIPPED for segment in run.get(name, ())):
            continue  # As with a model that had not been trained yet.
        stored = run.plan.stages.get(name, stage).settings
        for key, path in _paths(stage).items():
            if stage.settings[key] != stored.get(key):
                continue  # The user has named another.
            used = {segment.attributes.get(f"{key}_sha256") for segment in run[name]} - {None}
            other = Path(beside_run.stages[name].settings[key])
            if _is_among(path, used):
                continue
            if _is_among(other, used):
                stage.settings[key] = str(other)
                tell(f"{name}: its {key} has moved with the run, to {other}.")
            elif path.exists():
                tell(f"{name}: {path} has changed since {run.path.name} was made.")
            else:
                raise BenchsideError(
                    f'{run.path}: the stage "{name}" used {stage.settings[key]}, which is no '
                    f"longer there. Say where it is with {'--model or ' * (key == 'model')}-c."
                )


def _is_among(path: Path, sha256s: set[object]) -> bool:
    """Where the run stores none, it is enough that the path exists."""
    if not (sha256s and path.is_file()):
        return path.exists()
    return hashlib.sha256(path.read_bytes()).hexdigest() in sha256s


def _paths(stage: Part) -> dict[str, Path]:
    settings = stage_spec(stage).settings
    return {k: v for k, v in settings if isinstance(v, Path) and k in stage.settings}
