"""A log file that several processes write and rotate."""

import contextlib
import logging
from pathlib import Path

import filelock

ROTATE_BYTES = 10_000_000
OLD_FILES = 5
LOCK_WAIT_S = 0.5


class SharedLogFile(logging.Handler):
    """Opens the file for each line, since Windows cannot rename one that any process holds."""

    def __init__(self, path: Path, rotate_bytes: int = ROTATE_BYTES) -> None:
        super().__init__()
        self._path, self._rotate_bytes = path, rotate_bytes
        self._turn = filelock.FileLock(f"{path}.lock", timeout=LOCK_WAIT_S)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            line = self.format(record)
            try:
                with self._turn.acquire(poll_interval=0.001):
                    self._rotate_if_full()
                    self._append(line)
            except filelock.Timeout:  # A frozen process has the turn.
                self._append(line)
        except Exception:
            self.handleError(record)

    def _append(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{line}\n")

    def _rotate_if_full(self) -> None:
        with contextlib.suppress(OSError):
            if self._path.stat().st_size < self._rotate_bytes:
                return
            # First the step that a viewer can block on Windows, or each try would cost an old file.
            self._path.replace(self._old(0))
            for age in reversed(range(OLD_FILES)):
                with contextlib.suppress(FileNotFoundError):
                    self._old(age).replace(self._old(age + 1))

    def _old(self, age: int) -> Path:
        return Path(f"{self._path}.{age}")
