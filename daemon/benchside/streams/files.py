"""Writing files so that a crash leaves either all of one or none."""

import hashlib
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ParamSpec, TypeVar

from benchside.streams.errors import BenchsideError

HELD_S = 5.0
# Windows would write to a device, or to a hidden part of another file.
_NO_WINDOWS_NAME = re.compile(r'(con|prn|aux|nul|com[1-9]|lpt[1-9]) *(\..*)?|.*[<>:"|?*].*', re.I)

P = ParamSpec("P")
T = TypeVar("T")


def patiently(action: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
    """Outlasts a reader or a virus scanner, whose open file Windows will not rename or delete."""
    deadline = time.perf_counter() + HELD_S
    while True:
        try:
            return action(*arguments, **keywords)
        except PermissionError:
            if sys.platform != "win32" or time.perf_counter() > deadline:
                raise
            time.sleep(0.005)


def sync_folder(folder: Path) -> None:
    """Makes new names in `folder` survive a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def refuse_existing(path: Path) -> None:
    _refuse_impossible(path)
    if os.path.lexists(path):
        raise BenchsideError(f"{path} exists already and is never overwritten. Use another name.")


def _refuse_impossible(path: Path) -> None:
    if sys.platform == "win32" and _NO_WINDOWS_NAME.fullmatch(path.name):
        raise BenchsideError(f'Windows allows no file named "{path.name}". Use another name.')


@contextmanager
def whole_file(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Gives `path.partial` to write and close, then puts it in its place."""
    _refuse_impossible(path)
    partial = path.with_name(f"{path.name}.partial")
    patiently(partial.unlink, missing_ok=True)
    try:
        yield partial
        # Rename only after fsync, or a power cut can leave an empty file under the final name.
        with patiently(partial.open, "r+b") as file:
            os.fsync(file.fileno())
        if not replace:
            refuse_existing(path)
        patiently(partial.replace, path)
        sync_folder(path.parent)
    finally:
        patiently(partial.unlink, missing_ok=True)


def make_private(folder: Path, group: str = "") -> None:
    """For this user alone, and for `group` to read. Raises `LookupError` if there is no such."""
    if sys.platform == "win32":
        from benchside.streams import win32

        win32.restrict(folder, group)
    else:
        if group:
            shutil.chown(folder, group=group)
        folder.chmod(0o2750 if group else 0o700)


def write_private(path: Path, text: str) -> None:
    """For those who may read its folder, which `make_private` has been through."""
    mode = 0o640 if path.parent.stat().st_mode & stat.S_ISGID else 0o600
    with (
        whole_file(path, replace=True) as partial,
        open(
            partial, "x", encoding="utf-8", opener=lambda n, flags: os.open(n, flags, mode)
        ) as file,
    ):
        file.write(text)
