"""A stored plan holds whole paths, which go stale when a lab's folder is moved or copied."""

import os
from pathlib import Path, PureWindowsPath
from typing import Any

from benchside.journal.plan import Plan


def moved(plan: Plan, runs: Path) -> Plan:
    """`plan` for a recording folder that is now at `runs`, with the files that moved along."""
    old, new = _parts(str(plan.recording.folder)), runs
    if old == _parts(str(runs)):
        return plan
    while old[1:] and old[-1] == new.name:
        old, new = old[:-1], new.parent
    return Plan.model_validate(_follow(plan.model_dump(), old, new))


def _follow(value: Any, old: list[str], new: Path) -> Any:
    if isinstance(value, dict):
        return {key: _follow(inner, old, new) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_follow(inner, old, new) for inner in value]
    if isinstance(value, str | Path) and (parts := _parts(str(value)))[: len(old)] == old:
        path = new.joinpath(*parts[len(old) :])
        return str(path) if os.path.lexists(path) else value
    return value


def _parts(path: str) -> list[str]:
    """Windows' rules take either slash, so they split a path from any system."""
    return list(PureWindowsPath(path).parts)
