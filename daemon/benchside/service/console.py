"""Windows: keeping the console's events from workers, and sealing when its window is closed."""

import _winapi
import contextlib
import os
import secrets
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from benchside.streams import win32

assert sys.platform == "win32"

CLOSE, LOGOFF, SHUTDOWN = 2, 5, 6
_EVENT_NAME = "BENCHSIDE_CLOSING"
_starting = threading.Lock()


@contextlib.contextmanager
def new_process_groups() -> Iterator[None]:
    """A process started in here is deaf to Ctrl-C from its first moment, while this one is not.

    multiprocessing has no way to pass the flag.
    """

    def create_in_group(*arguments: Any) -> Any:
        flags = arguments[5] | _winapi.CREATE_NEW_PROCESS_GROUP
        return create(*arguments[:5], flags, *arguments[6:])

    with _starting:
        create: Any = _winapi.CreateProcess
        _winapi.CreateProcess = create_in_group
        try:
            yield
        finally:
            _winapi.CreateProcess = create


def when_closed(stop: Callable[[], None]) -> None:
    """Calls `stop` when the console of this process, and of those that it then starts, closes."""
    os.environ[_EVENT_NAME] = f"benchside-{secrets.token_hex(16)}"
    closing = win32.NamedEvent(os.environ[_EVENT_NAME])

    def watch() -> None:
        closing.wait()
        stop()

    threading.Thread(target=watch, daemon=True).start()
    pass_on_closing()


def pass_on_closing() -> None:
    """Windows tells a console's processes in turn, and ends each once it has answered, or in 5 s.

    So whichever is told first passes the news on, and never answers.
    """
    if _EVENT_NAME not in os.environ:
        return
    closing = win32.NamedEvent(os.environ[_EVENT_NAME])

    def handle(event: int) -> bool:
        if event in (CLOSE, SHUTDOWN):
            closing.set()
            threading.Event().wait()
        return event == LOGOFF  # Only a service is told, and it is somebody else who leaves.

    win32.on_console_event(handle)
