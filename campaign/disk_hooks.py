"""Patches for the daemon's processes. A scenario steers them through files in `CAMPAIGN_DISK`."""

import contextlib
import errno
import fnmatch
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

CONTROL = "CAMPAIGN_DISK"
SLOW_FSYNC_S = 0.3


def note_fsyncs() -> None:
    """Logs what each fsync made safe, and cuts the power at the one that the file `cut` names."""
    control, fsync = Path(os.environ[CONTROL]), os.fsync

    def noted(descriptor: Any) -> None:
        if runs := sys.modules.get("benchside.hub.runs"):  # So that cuts meet deletions too.
            vars(runs)["KEEP_SEALED_S"] = 0.3
        path, about = _path_of(descriptor), os.fstat(descriptor)
        safe: dict[str, Any] = {"inode": about.st_ino, "size": about.st_size}
        if path.is_dir():
            safe = {"folder": str(path), "entries": keep_entries(path, control / "inodes")}
        _cut_if_due(control, f"before {path}")
        started = time.perf_counter()
        fsync(descriptor)
        with (control / "fsyncs").open("a") as log:
            log.write(json.dumps(safe | {"started": started, "ended": time.perf_counter()}) + "\n")
        _cut_if_due(control, f"after {path}")

    os.fsync = noted  # type: ignore[assignment]


def keep_entries(folder: Path, inodes: Path) -> dict[str, int]:
    """Each file's inode, and 0 for a folder. A link in `inodes` outlasts the file's deletion."""
    entries = {}
    for entry in os.scandir(folder):
        with contextlib.suppress(FileNotFoundError):
            if entry.is_dir():
                entries[entry.name] = 0
                continue
            os.link(entry, link := inodes / f"new-{os.urandom(8).hex()}")
            entries[entry.name] = link.stat().st_ino
            link.replace(inodes / str(entries[entry.name]))
    return entries


def skip_journal_fsyncs() -> None:
    """Breaks the product, to show that the checker notices."""
    fsync = os.fsync
    os.fsync = lambda fd: None if _path_of(fd).name.startswith("stream.") else fsync(fd)


def hinder() -> None:
    """Fsyncs fail while there is a file `failing`, and crawl while there is one named `slow`.

    While there is a file `stalled`, no journal file can be opened.
    """
    control, fsync, open_path = Path(os.environ[CONTROL]), os.fsync, Path.open

    def hindered_fsync(descriptor: Any) -> None:
        if (control / "failing").exists():
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        time.sleep(SLOW_FSYNC_S * (control / "slow").exists())
        fsync(descriptor)

    def hindered_open(path: Path, *arguments: Any, **options: Any) -> Any:
        while "journals" in path.parts and (control / "stalled").exists():
            time.sleep(0.05)
        return open_path(path, *arguments, **options)

    os.fsync, Path.open = hindered_fsync, hindered_open  # type: ignore[method-assign, assignment]


def _path_of(descriptor: Any) -> Path:
    return Path(f"/proc/self/fd/{descriptor}").readlink()


def _cut_if_due(control: Path, moment: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        group, pattern = (control / "cut").read_text().split(maxsplit=1)
        if int(group) == os.getpgrp() and fnmatch.fnmatch(moment, pattern):
            (control / "cut-at").write_text(str(time.perf_counter()))
            os.killpg(int(group), signal.SIGKILL)
