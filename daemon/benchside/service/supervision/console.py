"""Windows: starting workers out of reach of Ctrl-C, and sealing when the window is closed."""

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
PIPE_BYTES = 2**20
_EVENT_NAME = "BENCHSIDE_CLOSING"
_starting = threading.Lock()


@contextlib.contextmanager
def starting_apart() -> Iterator[None]:
    """Makes two choices that multiprocessing has no settings for.

    A process in a new group is deaf to Ctrl-C from its first moment, while this one is not. And
    with room in the pipe for its arguments, this one need not wait until it has started Python.
    """

    def create_process(*arguments: Any) -> Any:
        flags = arguments[5] | _winapi.CREATE_NEW_PROCESS_GROUP
        return usual["CreateProcess"](*arguments[:5], flags, *arguments[6:])

    def create_pipe(attributes: Any, _: int) -> Any:
        return usual["CreatePipe"](attributes, PIPE_BYTES)

    ours = {"CreateProcess": create_process, "CreatePipe": create_pipe}
    with _starting:
        usual = {name: getattr(_winapi, name) for name in ours}
        vars(_winapi).update(ours)
        try:
            yield
        finally:
            vars(_winapi).update(usual)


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
