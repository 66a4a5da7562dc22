"""The runs in a recording folder, and searching them."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from benchside.recording.reader import StoredRun, open_run
from benchside.streams.operator import MARKS


@dataclass(frozen=True)
class Entry:
    path: Path
    id: str
    ended: datetime
    size: int
    metadata: dict[str, str]
    text: str  # All that a search looks at.

    def matches(self, words: Iterable[str]) -> bool:
        return all(word.casefold() in self.text for word in words)


def entries(paths: Iterable[Path]) -> list[Entry]:
    """Oldest first. Files that are not runs, such as models, are passed over."""
    return sorted(_entries(paths), key=lambda entry: (entry.ended, entry.path))


def input_files(run: StoredRun) -> list[str]:
    files: list[str] = []
    for segment in (segment for name in run.sources for segment in run[name]):
        if "file" in segment.attributes:
            files.append(segment.attributes["file"])
        elif "file" in segment:
            files.extend(segment["file"])
    return list(dict.fromkeys(map(str, files)))


def _entries(paths: Iterable[Path]) -> Iterator[Entry]:
    for path in paths:
        try:
            status = path.stat()
            yield _entry(path, status.st_size, status.st_mtime_ns)
        except Exception:  # h5py has no one type of error for damage.
            continue


@functools.lru_cache(maxsize=20_000)
def _entry(path: Path, size: int, modified_ns: int) -> Entry:
    with open_run(path) as run:
        marks = [label for segment in run[MARKS] for label in segment["label"]]
        texts = [path.name, run.name, *run.metadata.values(), *input_files(run), *marks]
        return Entry(path, run.id, run.ended, size, run.metadata, "\n".join(texts).casefold())
