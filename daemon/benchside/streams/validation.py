"""Checking settings: strictly for what a user typed, leniently for what another release stored."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from benchside.streams.errors import BenchsideError, suggest

ModelT = TypeVar("ModelT", bound=BaseModel)


def checked(
    kind: type[ModelT],
    where: str,
    table: Mapping[str, Any],
    folder: Path | None = None,
    own: tuple[str, ...] = (),
) -> ModelT:
    """Raises a line for each problem, begun by `where`. Paths are typed, and from `folder`.

    `own` are the keys that belong to the table rather than to its settings.
    """
    given = {key: value for key, value in table.items() if key not in own}
    try:
        return kind.model_validate(given, context=folder and {"folder": folder})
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
            problems[key] = f'{where} has no setting "{key}". {hint}'.rstrip()
        elif error["type"] == "missing":
            problems[key] = f'{where} needs the setting "{key}".'
        elif not key:
            problems[key] = f"{where}: {message}."
        else:
            setting = str(error["loc"][0])
            value = f" = {given[setting]!r}" if setting in given else ""
            problems.setdefault(setting, f"{where} {setting}{value}: {message}.")
    raise BenchsideError("\n".join(problems.values()))


def valid_part(
    kind: type[ModelT], stored: dict[str, Any], **least: Any
) -> tuple[ModelT, list[str]]:
    """Removes from `stored` what is not valid, and lists it. `least` fills in what is required."""
    removed: list[str] = []
    while True:
        try:
            return kind.model_validate(least | stored), removed
        except ValidationError as invalid:
            table, keys = stored, [str(key) for key in invalid.errors()[0]["loc"]]
        depth = 0
        while depth + 1 < len(keys) and _holds(table[keys[depth]], keys[depth + 1]):
            table, depth = table[keys[depth]], depth + 1
        del table[keys[depth]]
        removed.append(".".join(keys[: depth + 1]))


def _holds(table: object, key: str) -> bool:
    return isinstance(table, dict) and key in table
