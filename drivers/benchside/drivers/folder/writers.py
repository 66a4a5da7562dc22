"""Asks the system which files some program still has open for writing."""

import os
import stat
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    import _winapi

    _SHARE_READ_AND_DELETE = 0x1 | 0x4

    def being_written(paths: Collection[Path]) -> set[Path]:
        """Those of `paths` that have a writer, here or on another computer."""
        return {path for path in paths if _has_writer(path)}

    def _has_writer(path: Path) -> bool:
        try:
            handle = _winapi.CreateFile(
                str(path),
                _winapi.GENERIC_READ,
                _SHARE_READ_AND_DELETE,
                _winapi.NULL,
                _winapi.OPEN_EXISTING,
                0,
                _winapi.NULL,
            )
        except OSError as error:
            return error.winerror == 32  # ERROR_SHARING_VIOLATION
        _winapi.CloseHandle(handle)
        return False

else:

    def being_written(paths: Collection[Path]) -> set[Path]:
        """Those of `paths` that a program of this user is writing, where /proc tells."""
        by_target = {os.path.realpath(path): path for path in paths}
        found = set()
        for process in filter(str.isdigit, _names("/proc") if paths else ()):
            for descriptor in _names(f"/proc/{process}/fd"):
                link = f"/proc/{process}/fd/{descriptor}"
                with suppress(OSError):
                    path = by_target.get(os.readlink(link))  # noqa: PTH115
                    if path and os.lstat(link).st_mode & stat.S_IWUSR:
                        found.add(path)
        return found

    def _names(folder: str) -> list[str]:
        try:
            return os.listdir(folder)  # noqa: PTH208
        except OSError:
            return []
