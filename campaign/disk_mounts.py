"""A small filesystem to record to, in a mount namespace that ends with its scenario."""

import contextlib
import dataclasses
import json
import os
import pkgutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from campaign.daemon import PACKAGE
from campaign.scenario import Outcome


def in_namespace(function: str, folder: Path, size: int, seed: int) -> Outcome:
    """Runs a scenario, given as "module:function". Nobody else sees what it mounts."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    program = [
        sys.executable,
        "-m",
        "campaign.disk_mounts",
        function,
        *map(str, (folder, size, seed)),
    ]
    done = subprocess.run([*unshare, *program], cwd=PACKAGE.parent, capture_output=True, text=True)
    return (
        Outcome(violations=[done.stderr]) if done.returncode else Outcome(**json.loads(done.stdout))
    )


class SmallDisk:
    """ext4 if a loop device is to be had, and otherwise tmpfs. It is seen at `point`."""

    def __init__(self, folder: Path, size_mb: int) -> None:
        self.point, self.kind = folder / "disk", "ext4"
        self._hidden, self._image, self._size_mb = folder / "hidden", folder / "disk.img", size_mb

    def __enter__(self) -> Self:
        self.point.mkdir()
        self._hidden.mkdir()
        try:
            _run("mkfs.ext4", "-q", "-m0", "-b4096", self._image, f"{self._size_mb}M")
            _run("mount", "-o", "loop", self._image, self._hidden)
        except (FileNotFoundError, subprocess.CalledProcessError):
            _run("mount", "-t", (kind := "tmpfs"), f"-osize={self._size_mb}m", kind, self._hidden)
            self.kind = kind
        _run("mount", "--bind", self._hidden, self.point)
        return self

    def __exit__(self, *_: object) -> None:
        _run("umount", "--lazy", self.point, self._hidden)

    def fill(self, name: str, size: int = sys.maxsize) -> Path:
        """Somebody else's file, by default of all the room that is left."""
        assert self._hidden.is_mount()
        with (self._hidden / name).open("ab", buffering=0) as file:
            for step in (2**20, 1024):
                with contextlib.suppress(OSError):
                    while file.tell() + step <= size:
                        file.write(b"x" * step)
        return self._hidden / name

    @contextlib.contextmanager
    def read_only(self) -> Iterator[None]:
        _run("mount", "--bind", "-o", "ro", self._hidden, self.point)
        try:
            yield
        finally:
            _run("umount", "--lazy", self.point)

    @contextlib.contextmanager
    def gone(self) -> Iterator[None]:
        _run("umount", "--lazy", self.point)
        try:
            yield
        finally:
            _run("mount", "--bind", self._hidden, self.point)


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, capture_output=True)


if __name__ == "__main__":
    name, folder, size, seed = sys.argv[1:]
    outcome = pkgutil.resolve_name(name)(Path(folder), int(size), int(seed))
    sys.stdout.write(json.dumps(dataclasses.asdict(outcome)))
