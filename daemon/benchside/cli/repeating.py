"""Keeping a simulated instrument at work in the background, for `demo`."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


@contextmanager
def stepping(steps: Iterable[object], interval_s: float) -> Iterator[None]:
    """Takes one of `steps` after each interval, in a thread, until the block is left."""
    stop = threading.Event()

    def take_steps() -> None:
        for _ in steps:
            if stop.wait(interval_s):
                return

    thread = threading.Thread(target=take_steps, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
