"""Text that people save or type: its file, its lines, and the paths that it names."""

import hashlib
import io
import itertools
import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from benchside.streams.errors import BenchsideError

MAX_LINE_CHARACTERS = 8_000_000
MAX_TOML_BYTES = 2**20
NOT_DECODED = "\N{REPLACEMENT CHARACTER}"
SINGLE_QUOTES = r"Put a Windows path in single quotes: 'C:\data'"
TOML_HINTS = {
    r'=\s*\[?"[^"]*\\': f"{SINGLE_QUOTES}.",
    "[\u2018-\u201f«»]": "Use straight quotes.",
    r"=\s*-?\d+,\d": "Use a decimal point.",
}


@dataclass(frozen=True)
class Text:
    """In UTF-8 or UTF-16. An older code page cannot be known, so its accents are `NOT_DECODED`."""

    name: str
    data: bytes

    @classmethod
    def read(cls, path: Path, max_bytes: int) -> Self:
        refuse_larger(path, max_bytes)
        return cls(path.name, path.read_bytes())

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    def lines(self, after: int = 0) -> Iterator[str]:
        """Those below the line `after`, each with its end as a line feed."""
        file = io.TextIOWrapper(io.BytesIO(self.data), json.detect_encoding(self.data), "replace")
        for number in itertools.count(1):
            if not (line := file.readline(MAX_LINE_CHARACTERS + 1)):
                return
            if "\0" in line:
                raise self.error(number, 'binary data, not text. Save a table as "CSV UTF-8".')
            if len(line) > MAX_LINE_CHARACTERS:
                raise self.error(number, f"longer than {MAX_LINE_CHARACTERS:,} characters.")
            if number > after:
                yield line

    def error(self, line: int, problem: str) -> BenchsideError:
        return BenchsideError(f"{self.name}, line {line}: {problem}")


def refuse_larger(path: Path, max_bytes: int) -> None:
    if path.stat().st_size > max_bytes:
        raise BenchsideError(f"{path.name} is over the limit of {max_bytes / 1e6:.0f} MB.")


def read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    """Its text and its tables."""
    lines = Text.read(path, MAX_TOML_BYTES).lines()
    # What is copied from a web page has no-break spaces, which TOML takes only within quotes.
    text = re.sub(r"""(?m)^[^"'\n]+""", lambda found: found[0].replace("\xa0", " "), "".join(lines))
    try:
        tables = tomllib.loads(text)
        is_decoded = NOT_DECODED not in repr(tables)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1][:200].strip()
        hints = (hint for pattern, hint in TOML_HINTS.items() if re.search(pattern, line))
        raise BenchsideError(f"{path}: {error}: {line}  {next(hints, '')}".rstrip(": ")) from None
    if not is_decoded:
        raise BenchsideError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text, tables


def configured_path(folder: Path, typed: str) -> Path:
    r"""Raises `ValueError` for one such as "C:\new\table", where TOML saw a line feed and a tab."""
    if re.search(r"[\0-\x1f]", typed):
        raise ValueError(f"a backslash has become a control character. {SINGLE_QUOTES}")
    return typed_path(folder, typed)


def typed_path(folder: Path, typed: str) -> Path:
    """The path from `folder`, with either slash, and accents composed as they are on the disk."""
    # A Windows drive or share means nothing elsewhere, however its slashes lean.
    portable = typed if PureWindowsPath(typed).drive else typed.replace("\\", "/")
    for part in Path(os.path.expanduser(portable)).parts:  # noqa: PTH111
        forms = (part, unicodedata.normalize("NFC", part), unicodedata.normalize("NFD", part))
        found = (form for form in forms if not part.isascii() and os.path.exists(folder / form))  # noqa: PTH110
        folder /= next(found, part)
    return folder
