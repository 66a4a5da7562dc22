"""Which file each sealed run became, for mirrors that come for it after its journal has gone."""

import contextlib
import os
from pathlib import Path

from pydantic import BaseModel, ValidationError

from benchside.journal.folders import Folders
from benchside.journal.run import RunInfo
from benchside.recording import open_run


class Shelved(BaseModel):
    number: int
    id: str
    session: int  # The start of the daemon by whose clock it was timed, or 0 if that is not known.
    started_ns: int
    name: str
    metadata: dict[str, str]
    file: str = ""
    rows: dict[str, int] = {}  # By source, so that the loss of the file can be put in numbers.

    @classmethod
    def of(cls, info: RunInfo) -> "Shelved":
        about = info.model_dump(include={"number", "id", "started_ns", "name", "metadata"})
        return cls(session=0 if info.recovered else info.session, **about)


def shelve(folders: Folders, info: RunInfo, path: Path) -> None:
    """To be called before the hub is told of the file. Calling it twice does no harm."""
    with open_run(path) as run:
        rows = {name: sum(segment.rows for segment in run[name]) for name in run.sources}
    line = Shelved.of(info).model_copy(update={"file": path.name, "rows": rows}).model_dump_json()
    with folders.shelf.open("ab") as file:
        file.write(f"\n{line}\n".encode())  # On a line of its own, even after a torn one.
        file.flush()
        os.fsync(file.fileno())


class Shelf:
    def __init__(self, folders: Folders) -> None:
        self._path = folders.shelf
        self._offset = 0
        self._runs: dict[int, Shelved] = {}
        self.newest = 0

    def runs(self) -> dict[int, Shelved]:
        """By number, up to the moment."""
        with contextlib.suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._offset)
            while (line := file.readline()).endswith(b"\n"):
                self._offset += len(line)
                with contextlib.suppress(ValidationError):
                    run = Shelved.model_validate_json(line)
                    self._runs[run.number], self.newest = run, max(self.newest, run.number)
        return self._runs
