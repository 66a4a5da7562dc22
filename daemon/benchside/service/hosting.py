"""The stages of a plan, as the live stages, recovery and `analyze` all load them."""

from typing import Any

from benchside.journal.plan import Part, Plan
from benchside.processing.runner import StageSpec
from benchside.processing.stage import StageSettings
from benchside.service import plugins
from benchside.service.unavailable import unavailable_stage
from benchside.streams.errors import explain
from benchside.streams.validation import checked


def stage_spec(part: Part) -> StageSpec:
    """A stage that cannot be loaded gets a stand-in, so that raw data still reaches the file."""
    try:
        stage: Any = plugins.load("stage", part.type)
        where = f'The stage "{part.type}", as it is installed here,'
        return StageSpec(stage, checked(stage.settings_type, where, part.settings), part.input)
    except Exception as error:
        return StageSpec(unavailable_stage(explain(error)), StageSettings(), part.input)


def stage_specs(plan: Plan, root: str | None = None) -> dict[str, StageSpec]:
    """All of the plan's stages, or those that descend from the source `root`."""
    return {
        name: stage_spec(part)
        for name, part in plan.stages.items()
        if root in (None, plan.root(name))
    }
