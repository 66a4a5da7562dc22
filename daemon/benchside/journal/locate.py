"""Reading a configuration file, as far as is needed to find its daemon."""

from pathlib import Path
from typing import Any

from benchside.journal.folders import RUNS_FOLDER, Folders
from benchside.streams import BenchsideError
from benchside.streams.text import configured_path, read_toml

DEFAULT_CONFIGURATION = "benchside.toml"


def read_configuration(path: Path) -> tuple[str, dict[str, Any]]:
    """Its text and its tables."""
    if not path.is_file():
        raise BenchsideError(f"There is no configuration {path}. `benchside init` writes one.")
    return read_toml(path)


def folders_of(configuration: Path) -> Folders:
    recording = read_configuration(configuration)[1].get("recording", {})
    folder = recording.get("folder", RUNS_FOLDER) if isinstance(recording, dict) else None
    if not isinstance(folder, str):
        raise BenchsideError(f"{configuration}: [recording] folder must be a path in quotes.")
    try:
        return Folders(configured_path(configuration.absolute().parent, folder))
    except ValueError as error:
        raise BenchsideError(f"{configuration}: [recording] folder: {error}.") from None
