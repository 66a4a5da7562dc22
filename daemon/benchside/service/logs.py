"""The daemon's log: one line for each thing that happens, on standard error."""

import logging


class _Lines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return f"{self.formatTime(record, '%H:%M:%S')} {level}{printable(record.message)}"


def printable(text: str) -> str:
    """Users' text cannot start a line of its own, or send the terminal a command."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    logger = logging.getLogger("benchside")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
