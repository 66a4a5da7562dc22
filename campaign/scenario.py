"""Scenarios. Each module of this package lists its own in `SCENARIOS`."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Outcome:
    """`figures` are printed, by what they measure. Each of `violations` is a broken promise."""

    figures: dict[str, str] = field(default_factory=dict)
    violations: list[str] = field(default_factory=list)

    def expect(self, holds: object, otherwise: str) -> None:
        if not holds:
            self.violations.append(otherwise)


@dataclass(frozen=True)
class Scenario:
    """`run` takes an empty folder, a size and a seed. `size` is that of the long form."""

    name: str
    run: Callable[[Path, int, int], Outcome]
    size: int


def scenarios() -> dict[str, Scenario]:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = [importlib.import_module(f"campaign.{name}") for name in names if name[0] != "_"]
    return {each.name: each for module in modules for each in getattr(module, "SCENARIOS", ())}
