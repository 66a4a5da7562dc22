"""The plan: a checked configuration with its defaults filled in, as each run stores it."""

from pathlib import Path
from typing import Any

from pydantic import Field

from benchside.journal.folders import RUNS_FOLDER
from benchside.streams.operator import DECISIONS, MARKS
from benchside.streams.settings import ConfigPath, Settings

OPERATOR_STREAMS = (MARKS, DECISIONS)
EVENTS = "events"
SCRIPT = "script"
"""The `driver` of a source that a user's script publishes."""

RESERVED_STREAMS = frozenset({*OPERATOR_STREAMS, EVENTS, "provenance"})


class RecordingSettings(Settings):
    folder: ConfigPath = Field(default=Path(RUNS_FOLDER), description="Where finished runs go.")
    run_per: str = Field(
        default="", description="A source, each of whose segments gets a run of its own."
    )
    max_size_mb: float = Field(
        default=4000, gt=0, description="A run ends when its journal is this large."
    )
    max_hours: float = Field(
        default=24, gt=0, description="A run that nobody named ends at this age."
    )
    min_free_mb: float = Field(
        default=500, ge=0, description="Disk space to leave free, beyond what sealing needs."
    )


class HubSettings(Settings):
    port: int | None = Field(
        default=None,
        ge=1,
        le=65535,
        description="On loopback. By default 5710, or any if that is busy.",
    )
    group: str = Field(
        default="", description="A Unix group whose members may connect, beside the owner."
    )


class DashboardSettings(Settings):
    port: int | None = Field(
        default=None, ge=1, le=65535, description="By default 5711, or any if that is busy."
    )
    host: str = Field(default="127.0.0.1", description='To listen on; "0.0.0.0" is every network.')
    names: tuple[str, ...] = Field(
        default=(), description="Further host names under which the page may be asked for."
    )


class Part(Settings):
    """A source or a stage. `type` names its driver or its stage type."""

    type: str
    settings: dict[str, Any] = Field(default_factory=dict)
    input: str = ""
    reads: tuple[str, ...] = ()


class Plan(Settings):
    text: str = Field(default="", description="The configuration as it was written.")
    recording: RecordingSettings = Field(default_factory=RecordingSettings)
    hub: HubSettings = Field(default_factory=HubSettings)
    dashboard: DashboardSettings = Field(default_factory=DashboardSettings)
    sources: dict[str, Part] = Field(default_factory=dict)
    stages: dict[str, Part] = Field(default_factory=dict, description="Each after all it reads.")

    def root(self, stream: str) -> str:
        """The source that `stream` descends from."""
        return self.root(self.stages[stream].input) if stream in self.stages else stream

    def descendants(self, stream: str) -> list[str]:
        """The stages downstream of `stream`, nearest first."""
        found = [stream]
        for name, stage in self.stages.items():
            if stage.input in found:
                found.append(name)
        return found[1:]
