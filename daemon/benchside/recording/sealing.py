"""Giving a finished run its file in the recording folder, exactly once."""

import errno
import functools
import itertools
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from benchside.journal.index import StreamIndex
from benchside.journal.records import DamagedRecord
from benchside.journal.run import Journal
from benchside.journal.space import file_bytes
from benchside.recording.reader import open_run
from benchside.recording.writer import local_time, write_run
from benchside.streams import BenchsideError
from benchside.streams.files import patiently, sync_folder

MAX_NAME_BYTES = 150

Index = Callable[[Path], StreamIndex]


def seal(journal: Journal, folder: Path) -> Path | None:
    """Returns the file, which may be from an attempt that died, or None if there are no rows."""
    index = functools.cache(StreamIndex)
    sources = [_whole(index(journal.path(name))) for name in journal.sources()]
    if not any(stream.rows for stream in sources):
        return None
    streams = [_whole(index(journal.path(name))) for name in journal.streams()]
    # Or a power cut could leave the file, but not the memos that say which inputs are in it.
    for stream in sources:
        with patiently(stream.path.open, "r+b") as file:
            os.fsync(file.fileno())
    sync_folder(journal.folder)
    stem = file_stem(journal, index)
    if sys.platform == "win32":  # Most programs there cannot open a longer path.
        stem = stem[: max(17, 259 - len(f"{folder.absolute()}/_999.h5.partial"))].rstrip(" ._")
    names = (f"{stem}_{count}.h5" if count > 1 else f"{stem}.h5" for count in itertools.count(1))
    for path in (folder / name for name in names):
        if not os.path.lexists(path):
            _check_room(path, file_bytes(streams))
            write_run(journal, path, index=index)
            break
        if _run_id(path) == journal.info.id:
            sync_folder(folder)  # That attempt may have died just before it did this.
            break
    return path


def file_stem(journal: Journal, index: Index = StreamIndex) -> str:
    """The date, the run's name and that of its map. With neither, the time of day."""
    info = journal.info
    per = index(journal.path(info.plan.recording.run_per)).segments
    files = (str(s.layout.attributes.get("file", "")) for s in reversed(per) if s.rows)
    file = next(filter(None, files), "")
    # A run for one map may have waited days for it.
    when = local_time(info.ended_ns if file else info.started_ns)
    name = "_".join(filter(None, [info.name, PurePosixPath(file).stem]))
    name = name.encode(errors="replace")[:MAX_NAME_BYTES].decode(errors="ignore")
    name = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]+', "_", name).strip(" ._")
    return f"{when:%Y-%m-%d}_{name or format(when, '%H%M%S')}"


def _whole(stream: StreamIndex) -> StreamIndex:
    """A damaged length looks like a torn tail, and would silently end the stream there."""
    if stream.size < stream.path.stat().st_size:
        raise DamagedRecord(f"{stream.path} is damaged.")
    return stream


def _check_room(path: Path, needed_bytes: int) -> None:
    """HDF5 can crash on a full disk, and would leave it full for everybody else."""
    patiently(path.with_name(f"{path.name}.partial").unlink, missing_ok=True)
    if shutil.disk_usage(path.parent).free < needed_bytes:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _run_id(path: Path) -> str:
    try:
        with open_run(path) as run:
            return run.id
    except (BenchsideError, OSError):
        return ""
