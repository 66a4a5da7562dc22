"""Finding drivers and stages by their entry points. Built-in ones are found in the same way."""

import functools
from collections.abc import Iterator
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from benchside.journal.plan import SCRIPT, Part, Plan
from benchside.processing.stage import Fit, Transform
from benchside.service.unavailable import Unavailable, unavailable_driver, unavailable_stage
from benchside.streams import BenchsideError
from benchside.streams.driver import Driver
from benchside.streams.errors import explain, suggest

Kind = Literal["driver", "stage"]

BASES: dict[Kind, tuple[type, ...]] = {"driver": (Driver,), "stage": (Transform, Fit)}
BUILT_IN = "benchside"


@functools.cache
def _installed(kind: Kind) -> dict[str, list[EntryPoint]]:
    """Those that claim each name, which is more than one if packages clash."""
    claims: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=f"benchside.{kind}s"):
        claims.setdefault(point.name, []).append(point)
    return claims


@functools.cache
def load(kind: Kind, name: str) -> Any:
    """The class of a driver or a stage, by "name" or "package:name". Only its module is imported.

    For one that is installed but broken it is a stand-in, so that all else can still be recorded.
    """
    points = _claims(kind, name)
    if not points:
        choices = [*_installed(kind), SCRIPT] if kind == "driver" else _installed(kind)
        raise BenchsideError(
            f'There is no {kind} "{name}". {suggest(name, choices)} '
            "If it comes from a plug-in, install that."
        )
    try:
        return _load(kind, points)
    except BenchsideError as error:
        return (unavailable_driver if kind == "driver" else unavailable_stage)(str(error))


def create_driver(source: Part) -> Driver[Any]:
    driver: type[Driver[Any]] = load("driver", source.type)
    return driver(driver.settings_type.model_validate(source.settings))


@functools.cache
def release(kind: Kind, name: str) -> str:
    """The package and version that provide it."""
    return ", ".join(f"{p.dist.name} {p.dist.version}" for p in _claims(kind, name) if p.dist)


def broken_in(plan: Plan) -> list[str]:
    """Why those of its drivers and stages that are stand-ins could not be loaded."""
    used = [load("driver", part.type) for part in plan.drivers.values()]
    used += [load("stage", part.type) for part in plan.stages.values()]
    return [found.reason for found in dict.fromkeys(used) if issubclass(found, Unavailable)]


def faults() -> Iterator[str]:
    """What is wrong with the installed plug-ins, whether in use or not. It imports them all."""
    for kind in BASES:
        for name, points in _installed(kind).items():
            packages = sorted(set(map(_package, points)) - {BUILT_IN})
            if packages and len(packages) < len(points):
                yield f'The {kind} "{name}" is the built-in one. {_qualified(name, packages)}'
            elif packages and issubclass(found := load(kind, name), Unavailable):
                yield found.reason


def _claims(kind: Kind, name: str) -> list[EntryPoint]:
    """Installing a plug-in never changes what the name of a built-in one means."""
    package, _, bare = name.rpartition(":")
    points = _installed(kind).get(bare, [])
    if len(points) == 1 and not package:  # A package's name is slow to look up.
        return points
    preferred = [point for point in points if _package(point) == (package or BUILT_IN)]
    return preferred if preferred or package else points


def _load(kind: Kind, points: list[EntryPoint]) -> type:
    point, *rivals = points
    if rivals:
        way_out = _qualified(point.name, sorted(map(_package, points)))
        raise BenchsideError(f'Several packages have a {kind} "{point.name}". {way_out}')
    broken = f'The {kind} "{point.name}" of the package {_package(point)} cannot be loaded.'
    try:
        found = point.load()
    except (Exception, SystemExit) as error:
        raise BenchsideError(f"{broken} {explain(error)}") from error
    if not (
        isinstance(found, type)
        and issubclass(found, BASES[kind])
        and hasattr(found, "settings_type")
    ):
        bases = " or ".join(f"{base.__name__}[YourSettings]" for base in BASES[kind])
        raise BenchsideError(f"{broken} {point.value} must be a subclass of {bases}.")
    return found


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else ""


def _qualified(name: str, packages: list[str]) -> str:
    choices = " or ".join(f'"{package}:{name}"' for package in packages)
    return f"To use a plug-in's, write {choices}."
