"""What the commands share in how they print. Users' text is never read as markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

console = Console(markup=False, highlight=False, emoji=False)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    # In a pipe nothing is wrapped, so that grep sees whole rows.
    width = None if console.is_terminal else 10_000
    with Console(markup=False, highlight=False, emoji=False, width=width) as wide:
        wide.print(table)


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
