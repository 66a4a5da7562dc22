"""Reading a configuration file, as far as is needed to find its daemon."""

import tomllib
from pathlib import Path
from typing import Any

from benchside.journal.folders import RUNS_FOLDER, Folders
from benchside.streams import BenchsideError

DEFAULT_CONFIGURATION = "benchside.toml"
MAX_BYTES = 2**20


def read_configuration(path: Path) -> tuple[str, dict[str, Any]]:
    """Its text and its tables."""
    if not path.is_file():
        raise BenchsideError(f"There is no configuration {path}. `benchside init` writes one.")
    if path.stat().st_size > MAX_BYTES:
        raise BenchsideError(f"{path} is over 1 MB, so it cannot be a configuration.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return text, tomllib.loads(text)
    except UnicodeDecodeError:
        raise BenchsideError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        escapes = "\\" in str(error) or "hex value" in str(error)
        hint = r" Put a Windows path in single quotes: 'C:\data'." if escapes else ""
        raise BenchsideError(f"{path}: {error}.{hint}") from None


def folders_of(configuration: Path) -> Folders:
    recording = read_configuration(configuration)[1].get("recording", {})
    folder = recording.get("folder", RUNS_FOLDER) if isinstance(recording, dict) else None
    if not isinstance(folder, str):
        raise BenchsideError(f"{configuration}: [recording] folder must be a path in quotes.")
    return Folders(configuration.absolute().parent / Path(folder).expanduser())
