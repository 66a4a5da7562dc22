"""From a configuration file to a plan. Whatever is wrong is refused before anything starts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from benchside.client.locate import read_configuration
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

SettingsT = TypeVar("SettingsT", bound=Settings)

TABLES = ("recording", "hub", "dashboard", "network", "sources", "stages")
MAX_SOURCES = 64  # Each is a process.
MAX_STAGES = 180  # With the sources, within the hub's limit on streams.


def load_plan(path: Path) -> Plan:
    text, tables = read_configuration(path)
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
    recording = _checked(RecordingSettings, "recording", _table(tables, "recording"), folder)
    hub = _checked(HubSettings, "hub", _table(tables, "hub"), folder)
    dashboard = _checked(DashboardSettings, "dashboard", _table(tables, "dashboard"), folder)
    network = _checked(NetworkSettings, "network", _table(tables, "network"), folder)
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
    where, own = f"sources.{name}", ("driver",)
    driver = _required(table, "driver", where)
    settings_type = Settings if driver == SCRIPT else _settings_type("driver", driver, where)
    settings = _checked(settings_type, where, table, folder, own)
    return Part(type=driver, settings=settings.model_dump(mode="json"))


def _stage(name: str, table: Mapping[str, Any], folder: Path) -> Part:
    where, own = f"stages.{name}", ("type", "input")
    kind, source = (_required(table, key, where) for key in own)
    settings = _checked(_settings_type("stage", kind, where), where, table, folder, own)
    stored = settings.model_dump(mode="json")
    return Part(type=kind, settings=stored, input=source, reads=settings.reads())


def _settings_type(kind: plugins.Kind, name: str, where: str) -> Any:
    try:
        return plugins.load(kind, name).settings_type
    except BenchsideError as error:
        raise BenchsideError(f"[{where}]: {error}") from None


def _table(tables: Mapping[str, Any], key: str, within: str = "") -> dict[str, Any]:
    table = tables.get(key, {})
    if not isinstance(table, dict):
        raise BenchsideError(f'"{key}" must be a table, begun by a line such as [{within}{key}].')
    return table


def _required(table: Mapping[str, Any], key: str, where: str) -> str:
    if not isinstance(value := table.get(key), str):
        raise BenchsideError(f'[{where}] needs a line {key} = "...".')
    return value


def _checked(
    kind: type[SettingsT],
    where: str,
    table: Mapping[str, Any],
    folder: Path,
    own: tuple[str, ...] = (),
) -> SettingsT:
    """`own` are the keys that belong to the table rather than to its settings."""
    given = {key: value for key, value in table.items() if key not in own}
    try:
        return kind.model_validate(given, context={"folder": folder})
    except ValidationError as invalid:
        errors = invalid.errors()
    # A misspelt key is also a missing one, and the spelling is what needs saying.
    errors = [error for error in errors if error["type"] == "extra_forbidden"] or errors
    problems: dict[str, str] = {}
    for error in errors:
        key = ".".join(str(part) for part in error["loc"] if "[" not in str(part))
        message = error["msg"].removeprefix("Value error, ").rstrip(".")
        if error["type"] == "extra_forbidden":
            hint = suggest(key, [*kind.model_fields, *own]) if len(error["loc"]) == 1 else ""
            problems[key] = f'[{where}] has no setting "{key}". {hint}'.rstrip()
        elif error["type"] == "missing":
            problems[key] = f'[{where}] needs the setting "{key}".'
        elif not key:
            problems[key] = f"[{where}]: {message}."
        else:
            setting = str(error["loc"][0])
            value = f" = {given[setting]!r}" if setting in given else ""
            problems.setdefault(setting, f"[{where}] {setting}{value}: {message}.")
    raise BenchsideError("\n".join(problems.values()))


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
