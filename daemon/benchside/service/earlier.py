"""The plan by which an earlier run is analyzed again."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from benchside.journal.moving import moved
from benchside.journal.plan import Part, Plan
from benchside.processing.function import Function
from benchside.recording import StoredRun
from benchside.service import plugins
from benchside.service.hosting import stage_spec
from benchside.streams import BenchsideError
from benchside.streams.files import sha256_of
from benchside.streams.layout import check_name

RUN_SUFFIXES = (".h5", ".hdf5", ".nxs")


def is_run(path: Path) -> bool:
    return path.suffix.lower() in RUN_SUFFIXES


def plan_for(run: StoredRun, given: Plan | None) -> Plan:
    """The stages of `given`, or else the run's own. The sources stay as they were recorded."""
    for name in (*run, *run.plan.sources, *run.plan.stages):
        check_name(name, f"stream of {run.path}")
    if given:
        return given.model_copy(update={"sources": run.plan.sources}, deep=True)
    for name, stage in run.plan.stages.items():
        if _is_function(stage):
            raise BenchsideError(
                f'{run.path}: the stage "{name}" is a Python function, and code that a run names '
                "or carries is never run. Give -c with a configuration of your own."
            )
    return run.plan.model_copy(deep=True)


def find_moved_files(run: StoredRun, plan: Plan, tell: Callable[[str], None]) -> None:
    """Mends the paths that `plan` has from `run`, where the run has moved with its models."""
    beside_run, sha256s = moved(plan, run.path.absolute().parent), _files_used(run)
    for name, stage in plan.stages.items():
        for key, path in _paths(stage).items():
            used, other = sha256s[stage.settings[key]], Path(beside_run.stages[name].settings[key])
            if _is_among(path, used):
                continue
            if _is_among(other, used):
                stage.settings[key] = str(other)
                tell(f"{name}: its {key} has moved with the run, to {other}.")
            elif path.exists():
                tell(f"{name}: {path} has changed since {run.path.name} was made.")
            elif used:  # Or the stage would take it for a model that has yet to be trained.
                raise BenchsideError(
                    f'{run.path}: the stage "{name}" used {stage.settings[key]}, which is no '
                    "longer there. Say where it is with --model or -c."
                )


def _files_used(run: StoredRun) -> defaultdict[str, set[str]]:
    """The digests that the results give of their models, by the path in the settings."""
    sha256s = defaultdict[str, set[str]](set)
    for name, stage in run.plan.stages.items():
        for key, segment in itertools.product(_paths(stage), run.get(name, ())):
            if sha256 := segment.attributes.get(f"{key}_sha256"):
                sha256s[stage.settings[key]].add(sha256)
    return sha256s


def _is_function(stage: Part) -> bool:
    try:
        return issubclass(plugins.load("stage", stage.type), Function)
    except BenchsideError:
        return False


def _is_among(path: Path, sha256s: set[str]) -> bool:
    """Where the run stores none, it is enough that the path exists."""
    if not (sha256s and path.is_file()):
        return path.exists()
    return sha256_of(path) in sha256s


def _paths(stage: Part) -> dict[str, Path]:
    settings = stage_spec(stage).settings
    return {k: v for k, v in settings if isinstance(v, Path) and k in stage.settings}
