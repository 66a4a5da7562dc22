"""A worker's process: a job on each line of its input, and an outcome on each of its output."""

import os
import queue
import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

PATIENCE_S = 900
STUCK_EXIT = 3


def main(scratch: Path) -> NoReturn:
    # A user's function may print or read, which must not disturb the exchange.
    jobs, outcomes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    lines, alive = queue.SimpleQueue[bytes](), threading.Event()
    threading.Thread(target=_listen, args=(jobs, lines), daemon=True).start()
    threading.Thread(target=_watch, args=(alive,), daemon=True).start()

    from benchside.cli.batch.jobs import Job
    from benchside.cli.batch.work import do

    while True:
        job = Job.from_line(lines.get())
        alive.set()
        outcome = do(job, scratch, progress=lambda *_: alive.set())
        sys.stdout.flush()
        outcomes.write(outcome.to_line())
        outcomes.flush()


def _listen(jobs: Iterable[bytes], lines: queue.SimpleQueue[bytes]) -> None:
    """The input ends when the parent does, however that came about."""
    for line in jobs:
        lines.put(line)
    os._exit(0)


def _watch(alive: threading.Event) -> None:
    """Ends a worker that is stuck, or that a killed batch has left idle on a cluster."""
    while alive.wait(PATIENCE_S):
        alive.clear()
        time.sleep(1)
    os._exit(STUCK_EXIT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
