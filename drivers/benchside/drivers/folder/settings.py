"""Which files of which folder a driver looks at."""

import fnmatch
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from benchside.streams.settings import ConfigPath, Settings
from benchside.streams.text import SINGLE_QUOTES

# Left by file managers, by programs that will rename them when done, and by Benchside itself.
IGNORED = (
    *(".*", "~*", "*~", "$recycle.bin", "@eadir", "__macosx", "thumbs.db", "desktop.ini"),
    *("*.tmp", "*.temp", "*.tmp.*", "*.part", "*.partial", "*.filepart", "*.crdownload"),
    *("*.lock", "*.bak", "*.h5", "*.toml", "lost+found", "system volume information"),
)


def _composed(name: str) -> str:
    """A Mac stores "é" as two characters."""
    return unicodedata.normalize("NFC", name)


@cache
def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    globs = (_composed(pattern).replace("\\", "/").replace("**/", "") for pattern in patterns)
    return re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE)


def is_ignored(name: str) -> bool:
    """Whether a file or folder of this name is never data."""
    return bool(_any_of(IGNORED).match(name))


class FolderSettings(Settings):
    folder: ConfigPath = Field(description="The folder that the instrument's software saves into.")
    patterns: tuple[str, ...] = Field(
        ("*",), min_length=1, description="Look only at files whose name or path matches one."
    )
    subfolders: bool = Field(True, description="Watch the folders inside it too.")
    take_existing: bool = Field(
        False, description="Also take the files that were there before the very first start."
    )
    patience_s: float = Field(
        5.0, gt=0, description="How long a file that looks unfinished may rest before it is judged."
    )

    @field_validator("patterns", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value

    @field_validator("patterns")
    @classmethod
    def _as_typed(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        if any(character < " " for character in "".join(patterns)):
            raise ValueError(f"a backslash has become a control character. {SINGLE_QUOTES}")
        return patterns

    def selects(self, name: str) -> bool:
        """Whether to look at the file `name`, a path from the folder with forward slashes."""
        name = _composed(name)
        base, wanted = name.rpartition("/")[2], _any_of(self.patterns)
        return bool(wanted.match(base) or wanted.match(name)) and not is_ignored(base)

    def name_of(self, path: Path) -> str:
        """The path from the folder, or the bare name of a file that lies elsewhere."""
        path, folder = path.parent.resolve() / path.name, self.folder.resolve()
        return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name
