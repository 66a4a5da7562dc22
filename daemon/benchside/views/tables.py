"""The view of last resort: the latest rows, as text."""

from datetime import datetime
from typing import Any

import numpy as np

from benchside.streams import Column
from benchside.views.panels import Item, Panel, Table, label
from benchside.views.parts import RunData

ROWS = 50


def view(run: RunData, stream: str, index: int) -> list[Panel]:
    part = run.parts(stream)[index]
    fields = part.layout.fields
    rows = part.read(part.rows - ROWS, part.rows, [n for n, c in fields.items() if not c.shape])
    items = []
    for row in reversed(range(rows.rows)):
        cells = [cell(n, c, None if c.shape else rows[n][row]) for n, c in fields.items()]
        items.append(Item(cells))
    headings = [label(name, "" if name == "time" else c.unit) for name, c in fields.items()]
    caption = f"The last {ROWS} of {part.rows:,} rows." if part.rows > ROWS else ""
    return [Table(title=stream, caption=caption, headings=headings, items=items)]


def cell(name: str, column: Column, value: Any) -> str:
    if column.shape:
        return f"{' × '.join(map(str, column.shape))} values"
    if name == "time" and column.dtype == "int64":
        return f"{datetime.fromtimestamp(max(value, 0) / 1e9):%H:%M:%S.%f}"[:-3]
    return text(value)


def text(value: Any) -> str:
    if isinstance(value, np.floating):
        return f"{value:.4g}" if np.isfinite(value) else "–"
    if isinstance(value, np.bool_):
        return "yes" if value else "no"
    return str(value)
