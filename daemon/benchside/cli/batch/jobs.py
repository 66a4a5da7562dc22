"""What a worker is asked and what it answers. Both travel as JSON."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from benchside.journal.plan import Plan


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True)

    def to_line(self) -> bytes:
        """By `json`, since pydantic refuses a file name that is not valid Unicode."""
        return json.dumps(self.model_dump(), default=str).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        return cls.model_validate(json.loads(line))


class Job(_Message):
    name: str
    """The input's path from the folder that all inputs share."""
    files: list[Path]
    """One, except for a map that has a file for each point."""
    source: str = ""
    """The one whose driver reads them. An earlier run has none."""
    plan: Plan | None = None
    """None for an earlier run that keeps its own."""
    recipe: str = ""
    """The digest of `plan` where the batch was started, which a worker's must equal."""
    model: Path | None = None
    result: Path

    def results(self) -> Iterator[Path]:
        """The names to try, since a result of other data or settings is never overwritten."""
        yield self.result
        for version in itertools.count(2):
            yield self.result.with_suffix(f".v{version}.h5")


class Outcome(_Message):
    status: Literal["ok", "warning", "failed", "refused"]
    result: Path | None = None
    rows: int | None = None
    finding: str = ""
    probability: float | None = None
    remarks: str = ""
    is_new: bool = False
    """Whether `result` was just made, and still lies in the scratch folder."""
    is_fatal: bool = False
    """Whether the other files would fare no better."""

    @property
    def is_bad(self) -> bool:
        return self.status in ("failed", "refused")
