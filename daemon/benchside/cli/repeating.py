"""Keeping a simulated instrument at work in the background, for `demo`."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


@contextmanager
def stepping(steps: Iterable[object], interval_s: float) -> Iterator[None]:
    """Takes one of `steps` after each interval, in a thread, until the block is left."""
    stop = threading.Event()
    thread = threading.Thread(target=lambda: any(stop.wait(interval_s) for _ in steps), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
