"""The configurations that `benchside init` writes, and `analyze` and `demo` start from."""

import tomllib
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def text(name: str) -> str:
    return (FOLDER / f"{name}.toml").read_text(encoding="utf-8")


def tables(name: str) -> dict[str, Any]:
    return tomllib.loads(text(name))
