"""The folder of a batch's results, and the scratch folder in which they are made."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

import filelock

from benchside.cli.batch.jobs import Job
from benchside.streams import BenchsideError
from benchside.streams.files import patiently, sync_folder

HIDDEN = ".benchside-batch"


@contextlib.contextmanager
def claimed(out: Path) -> Iterator[Path]:
    """Keeps other batches out, clears what a killed one left, and gives a new scratch folder."""
    hidden = out / HIDDEN
    hidden.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(hidden / "lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise BenchsideError(f"Another batch is writing to {out} already.") from None
    try:
        for left in filter(Path.is_dir, hidden.iterdir()):
            shutil.rmtree(left, ignore_errors=True)
        (scratch := hidden / uuid.uuid4().hex).mkdir()
        yield scratch
    finally:
        lock.release()
        shutil.rmtree(hidden, ignore_errors=True)


def publish(job: Job, made: Path) -> Path:
    """Moves a result to its first free name. Only the batch's own process does, so none race."""
    path = next(path for path in job.results() if not os.path.lexists(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    patiently(made.rename, path)
    sync_folder(path.parent)
    shutil.rmtree(made.parent, ignore_errors=True)
    return path
