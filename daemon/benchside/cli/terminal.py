"""What the commands share in how they print. Users' text is never read as markup."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from rich.console import Console, RenderableType
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.table import Table
from rich.text import Text

from benchside.streams.wording import joined, printable

PIPED_PROGRESS_S = 10

console = Console(markup=False, highlight=False, emoji=False)


def line(text: str) -> Text:
    return Text(printable(text))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    made = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        made.add_column(line(heading), overflow="fold")
    for row in rows:
        made.add_row(*(line(str(cell)) for cell in row))
    return made


def event_line(event: Mapping[str, Any]) -> str:
    when = datetime.fromtimestamp(event["time_ns"] / 1e9)
    parts = ("" if event["level"] == "info" else event["level"], event["stream"], event["message"])
    return f"{when:%H:%M:%S} {joined(': ', *parts)}"


def show(what: RenderableType) -> None:
    """In a pipe nothing is wrapped, so that grep sees whole rows."""
    if console.is_terminal:
        console.print(what)
    else:
        show_unwrapped(what)


def show_unwrapped(what: RenderableType) -> None:
    for segments in console.render_lines(what, console.options.update(width=10_000), pad=False):
        print("".join(segment.text for segment in segments).rstrip(), flush=True)


def print_line(text: str = "") -> None:
    console.print(line(text), soft_wrap=True)


def print_note(text: str) -> None:
    """On standard error, apart from the results."""
    print(printable(text), file=sys.stderr, flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    show(table(headings, rows))


def progress_bar() -> Progress:
    """Shows on a terminal only, and goes away when the work is done."""
    stderr = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=stderr,
        transient=True,
        disable=not stderr.is_terminal,
    )


@contextmanager
def step_progress() -> Iterator[Callable[[str, float | None], None]]:
    """One bar for work in several steps. Tell it the step, and the share done if that is known."""
    with progress_bar() as bar:
        known, unknown = bar.add_task("", total=1, visible=False), bar.add_task("", total=None)

        def update(step: str, share: float | None) -> None:
            bar.update(known, description=step, completed=share, visible=share is not None)
            bar.update(unknown, description=step, visible=share is None)

        yield update


@contextmanager
def counted_progress(total: int, things: str) -> Iterator[Callable[[str], None]]:
    """For long work: a bar on a terminal, and a line now and then in a pipe or a log.

    Call it as each thing is done, with whatever should be said of that at once.
    """
    with progress_bar() as bar:
        bar.columns = (*bar.columns, TimeRemainingColumn())
        task, done, due = bar.add_task(f"0 of {total:,} {things}", total=total), 0, 0.0

        def advance(note: str) -> None:
            nonlocal done, due
            done += 1
            count = f"{done:,} of {total:,} {things}"
            bar.update(task, description=count, completed=done)
            if note:
                print_note(note)
            if bar.disable and (time.perf_counter() >= due or done == total):
                due = time.perf_counter() + PIPED_PROGRESS_S
                print_note(count)

        yield advance
