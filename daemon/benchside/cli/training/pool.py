"""Working through many files on all cores, where one bad file does not stop the rest."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import threadpool_limits

from benchside.cli.terminal import progress_bar
from benchside.streams import BenchsideError

Given = TypeVar("Given")
Made = TypeVar("Made")


class LeftOut(BenchsideError):
    """A fault of one file. Any other error, such as a missing backbone, stops the work."""


@contextmanager
def left_out_on_error(prefix: str = "") -> Iterator[None]:
    """`prefix` names the file, where the error would not."""
    try:
        yield
    except BenchsideError as error:
        raise LeftOut(f"Left out: {prefix}{error}") from None


def on_all_cores(
    title: str, work: Callable[[Given], Made], jobs: Sequence[Given]
) -> tuple[list[Made], list[str]]:
    """The results, and a note for each file that was left out."""
    results, notes = [], []
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        with threadpool_limits(1), progress_bar() as bar:
            for future in bar.track([pool.submit(work, job) for job in jobs], description=title):
                try:
                    results.append(future.result())
                except LeftOut as note:
                    notes.append(str(note))
    finally:
        pool.shutdown(cancel_futures=True)
    return results, notes
