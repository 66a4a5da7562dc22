"""Starting processes that are deaf to Ctrl-C and never outlive the one that started them."""

import contextlib
import functools
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from benchside.streams import BenchsideError

SPAWN = multiprocessing.get_context("spawn")

T = TypeVar("T")

if sys.platform == "win32":
    from benchside.service.supervision import console
    from benchside.streams import win32

    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
    _GROUP_SIGNALS = STOP_SIGNALS
    _take_descendants_along = functools.cache(win32.take_descendants_along)
else:
    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
    _GROUP_SIGNALS = (*STOP_SIGNALS, signal.SIGHUP)


@contextlib.contextmanager
def stop_signals_held() -> Iterator[None]:
    """A process started in here inherits the hold, which covers it until it can ignore them."""
    if sys.platform == "win32":
        _take_descendants_along()
        with console.starting_apart():
            yield
        return
    from multiprocessing import resource_tracker

    before = signal.pthread_sigmask(signal.SIG_BLOCK, _GROUP_SIGNALS)
    try:
        # It needs the hold too, but starting it lifts that here, so no child must be the first.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, _GROUP_SIGNALS)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def ignore_stop_signals() -> None:
    """They reach the whole group, but it is for the supervisor to stop things in order."""
    for number in _GROUP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if sys.platform == "win32":
        console.pass_on_closing()


def when_window_closes(stop: Callable[[], None]) -> None:
    """Calls `stop` when the terminal or console window is closed. It must precede the workers."""
    if sys.platform == "win32":
        console.when_closed(stop)
        win32.suspend_quick_edit()
    elif signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        signal.signal(signal.SIGHUP, lambda *_: stop())


def thread_limits(threads: int) -> dict[str, str]:
    """The environment that holds a new process's linear algebra to so many threads."""
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OPENBLAS", "OMP", "MKL")}


def describe_exit(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code}"
    return f"exited with code {code:#x}" if code > 255 else f"exited with code {code}"


def in_process(task: str, function: Callable[..., T], *arguments: object) -> T:
    """Calls `function` in a process that then exits, with all that it imported."""
    try:
        with stop_signals_held():
            pool = ProcessPoolExecutor(1, SPAWN, _follow_parent)
            call = pool.submit(function, *arguments)
        with pool:
            return call.result()
    except BrokenExecutor:
        raise BenchsideError(f"The process that was {task} died.") from None


def _follow_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    ignore_stop_signals()
    threading.Thread(target=watch, daemon=True).start()
