"""What a disk may hold after a power cut, by the weakest guarantees that POSIX gives."""

import json
import os
import random
import shutil
from pathlib import Path

from campaign.disk_hooks import keep_entries

SECTOR_BYTES = 512


class Platter:
    """Works from the log of `disk_hooks.note_fsyncs`, on all that is in the folder `root`."""

    def __init__(self, root: Path, control: Path, seed: int) -> None:
        self.root = root
        self.longest_fsync_s = 0.0
        self.unsafe_names: set[str] = set()  # Those that the last cut could have undone.
        self._log, self._inodes = control / "fsyncs", control / "inodes"
        self._random = random.Random(seed)
        self._sizes: dict[int, int] = {}
        self._folders: dict[str, dict[str, int]] = {}
        self._take_all_as_safe()

    def cut(self) -> None:
        """To be called once the daemon is dead."""
        fsyncs = [json.loads(line) for line in self._log.read_text().splitlines()]
        for fsync in sorted(fsyncs, key=lambda fsync: fsync["started"]):
            if "folder" in fsync:
                self._folders[fsync["folder"]] = fsync["entries"]
            else:
                self._sizes[fsync["inode"]] = fsync["size"]
        self.longest_fsync_s = max((f["ended"] - f["started"] for f in fsyncs), default=0)
        self.unsafe_names = set()
        self._spoil_folder(self.root)
        self._take_all_as_safe()

    def _spoil_folder(self, folder: Path) -> None:
        """Each name means either what it does now, or what it did at the folder's last fsync."""
        safe, now = self._folders.get(str(folder), {}), keep_entries(folder, self._inodes)
        for name in sorted(safe.keys() | now.keys()):
            path, inode = folder / name, self._random.choice([safe, now]).get(name)
            if safe.get(name) != now.get(name):
                self.unsafe_names.add(name)
            if inode != now.get(name):
                self._put(path, inode)
            if inode == 0:
                self._spoil_folder(path)
            elif inode:
                self._spoil_file(path, self._sizes.get(inode, 0))

    def _put(self, path: Path, inode: int | None) -> None:
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        if inode == 0:
            path.mkdir()
        elif inode:
            shutil.copyfile(self._inodes / str(inode), path)

    def _spoil_file(self, path: Path, safe_bytes: int) -> None:
        """What follows `safe_bytes` is lost, cut short, or zeroed or scrambled in places."""
        size, draw = path.stat().st_size, self._random
        if size <= safe_bytes:
            return
        with path.open("r+b") as file:
            fill = draw.choice([None, None, bytes, draw.randbytes])
            if fill is None:
                file.truncate(draw.choice([safe_bytes, draw.randint(safe_bytes, size)]))
                return
            for start in range(safe_bytes, size, SECTOR_BYTES):
                if draw.random() < 0.5:
                    file.seek(start)
                    file.write(fill(min(SECTOR_BYTES, size - start)))

    def _take_all_as_safe(self) -> None:
        shutil.rmtree(self._inodes, ignore_errors=True)
        self._inodes.mkdir()
        self._log.write_text("")
        self._folders = {f: keep_entries(Path(f), self._inodes) for f, _, _ in os.walk(self.root)}
        self._sizes = {(s := link.stat()).st_ino: s.st_size for link in self._inodes.iterdir()}
