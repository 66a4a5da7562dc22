"""What the live stages, recovery and `analyze` share in hosting stages."""

import contextlib
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from benchside.journal.plan import Part, Plan
from benchside.processing.runner import StageSpec
from benchside.processing.stage import StageSettings, Transform
from benchside.service import plugins
from benchside.service.process import Pulse
from benchside.streams import BenchsideError, Block, Layout
from benchside.streams.errors import explain


class _UnavailableSettings(StageSettings):
    reason: str


class _Unavailable(Transform[_UnavailableSettings]):
    """Stands in for a stage that cannot be loaded, so that raw data still reaches the file."""

    def open(self, layout: Layout) -> Layout:
        raise BenchsideError(self.settings.reason)

    def process(self, block: Block) -> Block:
        return Block()


def stage_spec(part: Part) -> StageSpec:
    try:
        stage: Any = plugins.load("stage", part.type)
        return StageSpec(stage, stage.settings_type.model_validate(part.settings), part.input)
    except Exception as error:
        return StageSpec(_Unavailable, _UnavailableSettings(reason=explain(error)), part.input)


def stage_specs(plan: Plan, root: str | None = None) -> dict[str, StageSpec]:
    """All of the plan's stages, or those that descend from the source `root`."""
    return {
        name: stage_spec(part)
        for name, part in plan.stages.items()
        if root in (None, plan.root(name))
    }


class Turns:
    """Lets one stage compute at a time, and tells the supervisor which: so blame is exact."""

    def __init__(self, pulse: Pulse, fatal_tasks: frozenset[bytes]) -> None:
        self._pulse = pulse
        self._fatal_tasks = fatal_tasks
        self._lock = threading.Lock()
        self._holder: int | None = None
        self._stage, self._taken = "", 0.0
        self.busy_s: defaultdict[str, float] = defaultdict(float)
        self.calls: Counter[str] = Counter()

    @contextlib.contextmanager
    def working(self, run: int, stage: str, segment: int, rows: int = 0) -> Iterator[None]:
        task = f"{run} {stage} {segment}".encode()
        if task in self._fatal_tasks:
            raise BenchsideError("The stage's process died three times while at this segment.")
        self._take(stage, task)
        self.calls[stage] += 1
        try:
            yield
        finally:
            self._give()

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """Lets the other stages run while this one waits for rows."""
        if self._holder != threading.get_ident():
            yield
            return
        held = self._give()
        try:
            yield
        finally:
            self._take(*held)

    def _take(self, stage: str, task: bytes) -> None:
        self._lock.acquire()
        self._holder, self._stage, self._taken = threading.get_ident(), stage, time.perf_counter()
        self._pulse.busy_s, self._pulse.task = 0, task

    def _give(self) -> tuple[str, bytes]:
        held = self._stage, self._pulse.task
        self.busy_s[self._stage] += time.perf_counter() - self._taken
        self._holder, self._pulse.task = None, b""
        self._lock.release()
        return held
