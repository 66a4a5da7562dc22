"""`snapshot`: copying the present run's journal from the hub, and finishing the copy."""

import json
import uuid
from pathlib import Path

from benchside.client import Lab
from benchside.journal.log import StreamLog
from benchside.journal.records import Buffer
from benchside.journal.run import RunInfo
from benchside.service.analysis import Progress, finish, temporary_journal
from benchside.streams import BenchsideError, Status
from benchside.streams.validation import valid_part


def snapshot(lab: Lab, path: Path, progress: Progress) -> None:
    """The run so far, with its stages brought up to its last row. The daemon goes on as it was."""
    state = lab.connection.request("snapshot").header
    info, _ = valid_part(RunInfo, json.loads(state["info"]))
    info.id, info.ended_ns, info.end_reason = str(uuid.uuid4()), 0, "A snapshot was taken here."
    with temporary_journal(info, path) as journal:
        for stream, size in state["sizes"].items():
            with journal.path(stream).open("wb") as file:
                while (offset := file.tell()) < size:
                    progress(f"Copying {stream}", offset / size)
                    file.write(_read(lab, info.number, stream, offset)[: size - offset])
        for source in journal.sources():
            StreamLog(journal.path(source)).finish(Status.STOPPED, info.end_reason)
        finish(journal, path, progress)


def _read(lab: Lab, run: int, stream: str, offset: int) -> Buffer:
    if data := lab.connection.request("read", stream=stream, run=run, offset=offset).data:
        return data
    raise BenchsideError(f"The run was sealed meanwhile, in {lab.folders.runs}.")
