"""What the commands share in how they print. Users' text is never read as markup."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from benchside.service.logs import printable

console = Console(markup=False, highlight=False, emoji=False)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    # In a pipe nothing is wrapped, so that grep sees whole rows.
    width = None if console.is_terminal else 10_000
    wide = Console(markup=False, highlight=False, emoji=False, width=width)
    if console.is_terminal:
        wide.print(table)
    else:
        for line in wide.render_lines(table, pad=False):
            print("".join(segment.text for segment in line).rstrip())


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


def print_line(text: str = "") -> None:
    console.print(printable(text), soft_wrap=True)


def print_events(events: Iterable[Mapping[str, Any]]) -> None:
    for event in events:
        when = datetime.fromtimestamp(event["time_ns"] / 1e9)
        parts = (
            "" if event["level"] == "info" else event["level"],
            event["stream"],
            event["message"],
        )
        print_line(f"{when:%H:%M:%S} {': '.join(filter(None, parts))}")
