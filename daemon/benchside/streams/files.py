"""Writing files so that a crash leaves either all of one or none."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchside.streams.errors import BenchsideError


def sync_folder(folder: Path) -> None:
    """Makes new names in `folder` survive a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise BenchsideError(f"{path} exists already and is never overwritten. Use another name.")


@contextmanager
def whole_file(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Gives `path.partial` to write and close, then puts it in its place."""
    partial = path.with_name(f"{path.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        yield partial
        # Rename only after fsync, or a power cut can leave an empty file under the final name.
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if not replace:
            refuse_existing(path)
        partial.replace(path)
        sync_folder(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    """For its owner alone, and for the folder's group if the folder hands its group on."""
    mode = 0o640 if path.parent.stat().st_mode & stat.S_ISGID else 0o600
    with (
        whole_file(path, replace=True) as partial,
        open(
            partial, "x", encoding="utf-8", opener=lambda n, flags: os.open(n, flags, mode)
        ) as file,
    ):
        file.write(text)
