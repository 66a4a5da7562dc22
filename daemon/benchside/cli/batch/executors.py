"""Where jobs are attempted: in threads here, or in those of a Dask cluster's workers."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from benchside.cli.batch import crew
from benchside.cli.terminal import print_note
from benchside.streams import BenchsideError
from benchside.streams.errors import needs_extra

CONNECT_S = 10


def executor_for(
    scratch: Path, processes: int | None, scheduler: str | None
) -> AbstractContextManager[Executor]:
    return _on_cluster(scratch, scheduler) if scheduler else _on_this_machine(scratch, processes)


@contextmanager
def _on_this_machine(scratch: Path, processes: int | None) -> Iterator[Executor]:
    pool = ThreadPoolExecutor(processes or _cores())
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        crew.dismiss(scratch)


@contextmanager
def _on_cluster(scratch: Path, scheduler: str) -> Iterator[Executor]:
    with needs_extra("dask", "--scheduler"):
        from distributed import Client

    # It would log tracebacks of what is reported here in a line.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(scheduler, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BenchsideError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            print_note(f"Waiting for workers to join {scheduler}.")
        try:
            yield client.get_executor(pure=False)
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(crew.dismiss, scratch, on_error="ignore")


def _cores() -> int:
    """Those that this process may use, which in a cluster's job are not all."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
