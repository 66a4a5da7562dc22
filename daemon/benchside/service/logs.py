"""The daemon's log: one line for each thing that happens, to a terminal, journald or a file."""

import logging
import os
import sys
from pathlib import Path

from benchside.streams.wording import printable

_FILE_VARIABLE = "BENCHSIDE_LOG"
_TIME = "%H:%M:%S"
_DATE_AND_TIME = "%Y-%m-%d %H:%M:%S"
_SYSLOG_PRIORITIES = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4}
_SYSLOG_INFO = 6


class _Lines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return f"{self.formatTime(record, self.datefmt)} {level}{printable(record.message)}"


class _JournalLines(logging.Formatter):
    """journald adds the time itself, and takes each line's priority from a prefix."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(record.message)

    def format(self, record: logging.LogRecord) -> str:
        priority = _SYSLOG_PRIORITIES.get(record.levelno, _SYSLOG_INFO)
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).splitlines())


def choose_log_file(path: Path) -> None:
    """For `start_logging`, in this process and in those that it starts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.open("a").close()
    os.environ[_FILE_VARIABLE] = str(path.resolve())


def start_logging() -> None:
    """Takes in the warnings and errors of plug-ins and libraries too."""
    stderr = logging.StreamHandler()
    time_format = _TIME if sys.stderr.isatty() else _DATE_AND_TIME
    stderr.setFormatter(_JournalLines() if _stderr_is_journal() else _Lines(datefmt=time_format))
    handlers: list[logging.Handler] = [stderr]
    if path := os.environ.get(_FILE_VARIABLE):
        from benchside.service.logfile import SharedLogFile

        file = SharedLogFile(Path(path))
        file.setFormatter(_Lines(datefmt=_DATE_AND_TIME))
        handlers.append(file)
        if not sys.stderr.isatty():
            stderr.setLevel(logging.ERROR)
    logging.basicConfig(handlers=handlers, force=True)
    logging.getLogger("benchside").setLevel(logging.INFO)


def _stderr_is_journal() -> bool:
    # The variable alone proves nothing: a desktop's terminals inherit it.
    stream = os.environ.get("JOURNAL_STREAM")
    return bool(stream) and stream == f"{os.fstat(2).st_dev}:{os.fstat(2).st_ino}"
