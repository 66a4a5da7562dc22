"""What the runner needs from the process that it runs in."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from benchside.processing.runner.feeds import Feed
from benchside.processing.stage import FitSettings, Stage, StageSettings
from benchside.streams import Segment


@dataclass(frozen=True)
class StageSpec:
    type: type[Stage[Any]]
    settings: StageSettings
    input: str

    @property
    def over_run(self) -> bool:
        return isinstance(self.settings, FitSettings) and self.settings.over == "run"


@dataclass(frozen=True)
class Host:
    stages: Mapping[str, StageSpec]
    """All of the run's stages, each after those that it reads."""

    feed: Callable[[str], Feed]
    """Gives a stream by name, the same object each time."""

    working: Callable[[str, int, int], AbstractContextManager[object]] = lambda *_: nullcontext()
    """Surrounds each call into a stage, given its name, segment and rows done. It may refuse.

    A draft of segment `index` counts as the segment `~index`.
    """

    show_draft: Callable[[str, Segment], None] | None = None
    """Publishes a stream's draft. Without it none are computed."""

    def upstream(self, stream: str) -> list[str]:
        if stream not in self.stages:
            return []
        parent = self.stages[stream].input
        return [parent, *self.upstream(parent)]

    def merges(self, stage: str) -> bool:
        """Whether it is the first on the way from its source to fit over the run."""
        return self.is_merged(stage) and not self.is_merged(self.stages[stage].input)

    def is_merged(self, stream: str) -> bool:
        """Whether each of the stream's segments stands for several of its source's."""
        names = (stream, *self.upstream(stream))
        return any(name in self.stages and self.stages[name].over_run for name in names)
