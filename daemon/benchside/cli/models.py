"""`analyze --model`: changing a plan so that it uses a trained model or a saved chain."""

from collections.abc import Callable
from pathlib import Path

from benchside.journal.plan import Part, Plan
from benchside.processing.store import kind_of
from benchside.recording import StoredRun
from benchside.service import earlier
from benchside.streams import BenchsideError


def require_model(model: Path) -> None:
    if not model.is_file():
        raise BenchsideError(
            f"There is no model {model}. `benchside train` or `benchside save-chain` makes one."
        )


def is_for_spectra(model: Path) -> bool:
    # These bring Numba, which not every analysis needs.
    from benchside.processing.classification.model import takes_spectra
    from benchside.processing.classification.store import read_metadata

    return kind_of(model) == "chain" or takes_spectra(read_metadata(model))


def with_model(plan: Plan, model: Path | None, *, is_given: bool) -> Plan:
    """A model of spectra brings its own cleaning, so it replaces stages that nobody asked for."""
    if model is None:
        return plan
    require_model(model)
    is_chain = kind_of(model) == "chain"
    users = [
        part
        for part in plan.stages.values()
        if "model" in part.settings
        and part.type != "function"
        and (part.type == "apply_chain") == is_chain
    ]
    for part in users:
        part.settings["model"] = str(model.absolute())
    if users:
        return plan
    spectra = [name for name, part in plan.sources.items() if part.type == "hr800"]
    if is_given or not (spectra and is_for_spectra(model)):
        raise BenchsideError(f"None of the stages for this input uses a model like {model.name}.")
    name, kind = ("clusters", "apply_chain") if is_chain else ("prediction", "classify")
    stage = Part(type=kind, input=spectra[0], settings={"model": str(model.absolute())})
    return plan.model_copy(update={"stages": {name: stage}})


def rerun_plan(
    run: StoredRun, given: Plan | None, model: Path | None, tell: Callable[[str], None]
) -> Plan:
    """The stages of `given`, or else the run's own, whose files may have moved with it."""
    plan = with_model(earlier.plan_for(run, given), model, is_given=given is not None)
    if given is None:
        earlier.find_moved_files(run, plan, tell)
    return plan
