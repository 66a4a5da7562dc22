"""A plan's stages: loading them, and running them over a journal that no hub is writing."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from benchside.journal.index import StreamIndex
from benchside.journal.log import LogOutlet
from benchside.journal.plan import Part, Plan
from benchside.journal.run import Journal
from benchside.processing.runner import Host, StageSpec, run_stage
from benchside.processing.stage import StageSettings
from benchside.service import plugins
from benchside.service.unavailable import unavailable_stage
from benchside.streams.errors import explain
from benchside.streams.validation import checked

Working = Callable[[str, int, int], AbstractContextManager[object]]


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


def run_stages(
    journal: Journal, working: Working, index: Callable[[Path], StreamIndex] = StreamIndex
) -> dict[str, str]:
    """Completes each stage's stream from what the journal holds, in turn and with no sockets.

    Returns the last report of each stage that had one segment, and so says all there is to say.
    """
    feed = functools.cache(lambda stream: index(journal.path(stream)))
    host = Host(stage_specs(journal.info.plan), feed, working)
    reports = {}
    for name in host.stages:
        out = LogOutlet(journal.path(name), source=False)
        if not out.log.ended:
            run_stage(host, name, out, out.closed_segments)
        reports[name] = out.detail if len(out.log.segments) == 1 else ""
    return reports
