"""One run's journal: a folder with what is known of the run, and a file for each stream."""

import json
import uuid
import zlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from benchside.journal.plan import Plan
from benchside.journal.records import DamagedRecord
from benchside.streams.files import patiently, sync_folder, whole_file

DESCRIPTION = "run.json"
SPARE = "run.as-begun.json"
_CHECKSUM = b',"crc32":'


class RunInfo(BaseModel):
    format: int = 1
    number: int = Field(default=0, description="Orders the runs of one recording folder.")
    id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    plan: Plan
    name: str = Field(default="", description="As someone gave it; empty if nobody did.")
    metadata: dict[str, str] = Field(default_factory=dict)
    started_ns: int
    ended_ns: int = 0
    end_reason: str = ""
    paused: bool = False
    request: int = Field(
        default=0, description="The request that began it, so that a repeat is dropped."
    )
    session: int = Field(
        default=0, description="The start of the daemon that last took charge of it."
    )
    recovered: bool = Field(
        default=False, description="Whether an earlier daemon left it unfinished."
    )
    recomputed: bool = Field(default=False, description="Whether its stages have run since.")
    sealed: bool = False
    file: str = ""


def stream_path(journal: Path, stream: str) -> Path:
    # The prefix keeps names such as "aux" from meaning a device on Windows.
    return journal / f"stream.{stream}.log"


def read_description(path: Path) -> dict[str, Any]:
    """A `RunInfo` as it is stored. The first release wrote no checksum."""
    text = patiently(path.read_bytes)
    try:
        stored = dict(json.loads(text))
    except (ValueError, TypeError):
        raise DamagedRecord(f"{path} is damaged.") from None
    if "crc32" in stored and stored["crc32"] != zlib.crc32(text.rpartition(_CHECKSUM)[0]):
        raise DamagedRecord(f"{path} is damaged.")
    return stored


def _checksummed(info: RunInfo) -> bytes:
    text = info.model_dump_json().encode().removesuffix(b"}")
    return b"%b%b%d}" % (text, _CHECKSUM, zlib.crc32(text))


class Journal:
    def __init__(self, folder: Path, info: RunInfo) -> None:
        self.folder = folder
        self.info = info

    @classmethod
    def create(cls, folder: Path, info: RunInfo) -> "Journal":
        folder.mkdir(parents=True, exist_ok=True)
        journal = cls(folder, info)
        # Not synced: it is there for damage that comes later, and the system soon writes it.
        (folder / SPARE).write_bytes(_checksummed(info))
        journal.update()
        sync_folder(folder.parent)
        return journal

    @classmethod
    def load(cls, folder: Path) -> "Journal":
        return cls(folder, RunInfo.model_validate(read_description(folder / DESCRIPTION)))

    def update(self, **changes: object) -> None:
        """Changes `info` on the disk and then in memory, so that on a full disk neither changes."""
        with whole_file(self.folder / DESCRIPTION, replace=True) as partial:
            partial.write_bytes(_checksummed(self.info.model_copy(update=changes)))
        for name, value in changes.items():
            setattr(self.info, name, value)

    def path(self, stream: str) -> Path:
        return stream_path(self.folder, stream)

    def streams(self) -> list[str]:
        """Those that have a file: sources first, then stages in the order of the plan."""
        found = {path.name.split(".")[1] for path in self.folder.glob("stream.*.log")}
        stages = self.info.plan.stages
        return sorted(found - stages.keys()) + [name for name in stages if name in found]

    def sources(self) -> list[str]:
        return [name for name in self.streams() if name not in self.info.plan.stages]
