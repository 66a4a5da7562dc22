"""From a configuration file to a plan. Whatever is wrong is refused before anything starts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchside.journal.locate import read_configuration
from benchside.journal.plan import (
    OPERATOR_STREAMS,
    RESERVED_STREAMS,
    SCRIPT,
    DashboardSettings,
    HubSettings,
    NetworkSettings,
    Part,
    Plan,
    RecordingSettings,
)
from benchside.service import plugins
from benchside.streams import BenchsideError
from benchside.streams.errors import suggest
from benchside.streams.layout import check_name
from benchside.streams.settings import Settings
from benchside.streams.validation import checked

TABLES = ("recording", "hub", "dashboard", "network", "sources", "stages")
MAX_SOURCES = 64  # Each is a process.
MAX_STAGES = 180  # With the sources, within the hub's limit on streams.


def load_plan(path: Path, recorded: Sequence[str] = ()) -> Plan:
    """A configuration for earlier runs need not declare the sources that they `recorded`."""
    text, tables = read_configuration(path)
    scripts = {name: {"driver": SCRIPT} for name in recorded if name not in OPERATOR_STREAMS}
    tables.setdefault("sources", scripts)
    try:
        return make_plan(tables, path.absolute().parent, text)
    except BenchsideError as error:
        lines = (f"{path}: {line}" for line in str(error).splitlines())
        raise BenchsideError("\n".join(lines)) from None


def make_plan(tables: Mapping[str, Any], folder: Path, text: str = "") -> Plan:
    """Paths are taken as relative to `folder`."""
    for key in tables:
        if key not in TABLES:
            raise BenchsideError(f'"{key}" is not one of the tables. {suggest(key, TABLES)}')
    recording = checked(RecordingSettings, "[recording]", _table(tables, "recording"), folder)
    hub = checked(HubSettings, "[hub]", _table(tables, "hub"), folder)
    dashboard = checked(DashboardSettings, "[dashboard]", _table(tables, "dashboard"), folder)
    network = checked(NetworkSettings, "[network]", _table(tables, "network"), folder)
    sources, stages = _table(tables, "sources"), _table(tables, "stages")
    for kind, parts, limit in (("sources", sources, MAX_SOURCES), ("stages", stages, MAX_STAGES)):
        if len(parts) > limit:
            raise BenchsideError(f"There are {len(parts):,} {kind}, and the limit is {limit}.")
    _check_names([*sources, *stages])
    if recording.run_per and recording.run_per not in sources:
        hint = suggest(recording.run_per, sources)
        raise BenchsideError(
            f'[recording] run_per: there is no source "{recording.run_per}". {hint}'
        )
    source_parts = {n: make_source(n, _table(sources, n, "sources."), folder) for n in sources}
    stage_parts = {n: _stage(n, _table(stages, n, "stages."), folder) for n in stages}
    ordered = _ordered(stage_parts, [*sources, *OPERATOR_STREAMS])
    return Plan(
        text=text,
        recording=recording,
        hub=hub,
        dashboard=dashboard,
        network=network if "network" in tables else None,
        sources=source_parts,
        stages=ordered,
    )


def make_source(name: str, table: Mapping[str, Any], folder: Path) -> Part:
    where, own = f"[sources.{name}]", ("driver",)
    driver = _required(table, "driver", where)
    settings_type = Settings if driver == SCRIPT else _settings_type("driver", driver, where)
    settings = checked(settings_type, where, table, folder, own)
    return Part(type=driver, settings=settings.model_dump(mode="json"))


def _stage(name: str, table: Mapping[str, Any], folder: Path) -> Part:
    where, own = f"[stages.{name}]", ("type", "input")
    kind, source = (_required(table, key, where) for key in own)
    settings = checked(_settings_type("stage", kind, where), where, table, folder, own)
    stored = settings.model_dump(mode="json")
    return Part(type=kind, settings=stored, input=source, reads=settings.reads())


def _settings_type(kind: plugins.Kind, name: str, where: str) -> Any:
    try:
        return plugins.load(kind, name).settings_type
    except BenchsideError as error:
        raise BenchsideError(f"{where}: {error}") from None


def _table(tables: Mapping[str, Any], key: str, within: str = "") -> dict[str, Any]:
    table = tables.get(key, {})
    if not isinstance(table, dict):
        raise BenchsideError(f'"{key}" must be a table, begun by a line such as [{within}{key}].')
    return table


def _required(table: Mapping[str, Any], key: str, where: str) -> str:
    if not isinstance(value := table.get(key), str):
        raise BenchsideError(f'{where} needs a line {key} = "...".')
    return value


def _check_names(names: list[str]) -> None:
    taken = dict.fromkeys(RESERVED_STREAMS, "the daemon")
    for name in names:
        check_name(name, "source or a stage")
        if name.lower() in taken:
            raise BenchsideError(f'The name "{name}" is in use by {taken[name.lower()]}.')
        taken[name.lower()] = "another source or stage"


def _ordered(stages: dict[str, Part], sources: list[str]) -> dict[str, Part]:
    """The stages as they were written, except that each comes after all that it reads."""
    ordered: dict[str, Part] = {}

    def place(name: str, path: list[str]) -> None:
        if name in path:
            cycle = " -> ".join([*path[path.index(name) :], name])
            raise BenchsideError(f"The stages read each other in a cycle: {cycle}.")
        for stream in (stages[name].input, *stages[name].reads):
            if stream in stages and stream not in ordered:
                place(stream, [*path, name])
            elif stream not in stages and stream not in sources:
                raise BenchsideError(
                    f'[stages.{name}] reads "{stream}", which is neither a source nor a stage. '
                    f"{suggest(stream, {*sources, *stages} - {name})} "
                    f'If a script publishes it, add [sources.{stream}] with driver = "{SCRIPT}".'
                )
        ordered[name] = stages[name]

    for name in stages:
        place(name, [])
    return ordered
