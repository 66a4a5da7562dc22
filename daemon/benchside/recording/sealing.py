"""Giving a finished run its file in the recording folder, exactly once."""

import itertools
import re
from pathlib import Path, PurePosixPath

from benchside.journal.index import StreamIndex
from benchside.journal.run import Journal
from benchside.recording.reader import open_run
from benchside.recording.writer import local_time, write_run
from benchside.streams import BenchsideError

MAX_NAME_BYTES = 150


def seal(journal: Journal, folder: Path) -> Path | None:
    """Returns the file, which may be from an attempt that died, or None if there are no rows."""
    if not any(StreamIndex(journal.path(name)).rows for name in journal.sources()):
        return None
    stem = file_stem(journal)
    names = (f"{stem}_{count}.h5" if count > 1 else f"{stem}.h5" for count in itertools.count(1))
    for path in (folder / name for name in names):
        if not path.exists():
            write_run(journal, path)
            break
        if _run_id(path) == journal.info.id:
            break
    return path


def file_stem(journal: Journal) -> str:
    """The date, the run's name and that of its map. With neither, the time of day."""
    info = journal.info
    per = StreamIndex(journal.path(info.plan.recording.run_per)).segments
    file = next((str(s.layout.attributes.get("file", "")) for s in reversed(per) if s.rows), "")
    # A run for one map may have waited days for it.
    when = local_time(info.ended_ns if file else info.started_ns)
    name = "_".join(filter(None, [info.name, PurePosixPath(file).stem]))
    name = name.encode(errors="replace")[:MAX_NAME_BYTES].decode(errors="ignore")
    name = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]+', "_", name).strip(" ._")
    return f"{when:%Y-%m-%d}_{name or format(when, '%H%M%S')}"


def _run_id(path: Path) -> str:
    try:
        with open_run(path) as run:
            return run.id
    except (BenchsideError, OSError):
        return ""
