"""Finding drivers and stages by their entry points. Built-in ones are found in the same way."""

import functools
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from benchside.journal.plan import SCRIPT, Part
from benchside.streams import BenchsideError
from benchside.streams.driver import Driver
from benchside.streams.errors import explain, suggest

Kind = Literal["driver", "stage"]


@functools.cache
def _installed(kind: Kind) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"benchside.{kind}s")}


def load(kind: Kind, name: str) -> Any:
    """The class of a driver or a stage. Only its own module is imported."""
    installed = _installed(kind)
    if name not in installed:
        choices = [*installed, SCRIPT] if kind == "driver" else installed
        raise BenchsideError(f'There is no {kind} "{name}". {suggest(name, choices)}')
    try:
        return installed[name].load()
    except Exception as error:
        raise BenchsideError(f'The {kind} "{name}" cannot be loaded. {explain(error)}') from error


def create_driver(source: Part) -> Driver[Any]:
    driver: type[Driver[Any]] = load("driver", source.type)
    return driver(driver.settings_type.model_validate(source.settings))
