"""The plan: a checked configuration with its defaults filled in, as each run stores it."""

from pathlib import Path
from typing import Any

from pydantic import Field

from benchside.journal.folders import KEYS_FOLDER, RUNS_FOLDER
from benchside.streams.operator import DECISIONS, MARKS
from benchside.streams.settings import ConfigPath, Settings

OPERATOR_STREAMS = (MARKS, DECISIONS)
EVENTS = "events"
SCRIPT = "script"
"""The `driver` of a source that a user's script publishes."""
MIRROR = "mirror"
NETWORK_PORT = 5712

RESERVED_STREAMS = frozenset({*OPERATOR_STREAMS, EVENTS, "provenance"})


class RecordingSettings(Settings):
    folder: ConfigPath = Field(
        default=Path(RUNS_FOLDER),
        description="Where runs go. The journal is in its `.benchside`, so use a local disk.",
    )
    run_per: str = Field(
        default="",
        description="A source, each of whose segments ends a run: one file for each map.",
    )
    max_size_mb: float = Field(
        default=4000, gt=0, description="A run ends when its journal is this large."
    )
    max_hours: float = Field(
        default=24, gt=0, description="A run that nobody named ends this long after its first row."
    )
    min_free_mb: float = Field(
        default=500, ge=0, description="Disk space to leave free, beyond what sealing needs."
    )


class HubSettings(Settings):
    port: int | None = Field(
        default=None,
        ge=1,
        le=65535,
        description="On loopback. It must be free. By default 5710, or any if that is busy.",
    )
    group: str = Field(
        default="",
        description="A group, or on Windows also a user, that may connect beside the owner.",
    )


class NetworkSettings(Settings):
    host: str = Field(
        default="0.0.0.0",
        description="The IP address at which to take listed keys. By default every network.",
    )
    port: int = Field(default=NETWORK_PORT, ge=1, le=65535, description="It must be free.")
    keys: ConfigPath = Field(
        default=Path(KEYS_FOLDER), description="The folder that `benchside keys` keeps."
    )


class DashboardSettings(Settings):
    port: int | None = Field(
        default=None,
        ge=1,
        le=65535,
        description="It must be free. By default 5711, or any if that is busy.",
    )
    host: str = Field(default="127.0.0.1", description='To listen on; "0.0.0.0" is every network.')
    names: tuple[str, ...] = Field(
        default=(),
        description="Host names by which the page is reached, besides this machine's own.",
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
    network: NetworkSettings | None = Field(
        default=None, description="Without it, other machines cannot connect."
    )
    dashboard: DashboardSettings = Field(default_factory=DashboardSettings)
    sources: dict[str, Part] = Field(default_factory=dict)
    stages: dict[str, Part] = Field(default_factory=dict, description="Each after all it reads.")

    @property
    def drivers(self) -> dict[str, Part]:
        """The sources that the daemon runs, as against those that a script publishes."""
        return {name: source for name, source in self.sources.items() if source.type != SCRIPT}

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

    def copied_with(self, mirror: str) -> list[str]:
        """The mirrors of the same daemon as `mirror`, which one process keeps in step."""

        def origin(source: Part) -> list[Any]:
            return [source.type, *map(source.settings.get, ("host", "port", "key", "keys"))]

        return [n for n, s in self.sources.items() if origin(s) == origin(self.sources[mirror])]

    def source_processes(self) -> list[tuple[str, str]]:
        """The role of each process that writes sources, and the first source that it writes."""
        return [
            (MIRROR if source.type == MIRROR else "source", name)
            for name, source in self.drivers.items()
            if source.type != MIRROR or name == self.copied_with(name)[0]
        ]
