"""What the hub counts for each stream, since its own start, for `status` and the metrics."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from benchside.journal import records
from benchside.streams import Close, Event, Layout

AVERAGING_S = 60
MOST_KINDS = 20


@dataclass
class Tally:
    rows: int = 0
    bytes: int = 0
    lost_rows: int = 0
    failures: int = 0
    warnings: Counter[str] = field(default_factory=Counter)  # And errors, by their kind.
    last_row_ns: int = 0  # When it arrived.
    rate_hz: float = 0.0  # As its last segment stated it.
    rows_per_s: float = 0.0
    bytes_per_s: float = 0.0  # Averaged over about a minute.
    passed_over: int = 0  # Rows that came during the present pause.
    passed_writer: int = 0  # Whose they were.
    last_close: Close | None = None
    report: tuple[str, str] = ("", "")
    busy_s: float = 0.0  # In a stage's own code, since its process started.
    calls: int = 0
    _rows_before: int = 0
    _bytes_before: int = 0
    _age_s: float = 0.0

    def count(self, event: Event) -> None:
        if event.level != "info":
            is_known = event.kind in self.warnings or len(self.warnings) < MOST_KINDS
            self.warnings[event.kind if is_known else "other"] += 1

    def tick(self, elapsed_s: float) -> None:
        self._age_s += elapsed_s
        self.rows_per_s = (self.rows - self._rows_before) / elapsed_s
        weight = min(1, elapsed_s / min(self._age_s, AVERAGING_S))
        self.bytes_per_s += weight * (
            (self.bytes - self._bytes_before) / elapsed_s - self.bytes_per_s
        )
        self._rows_before, self._bytes_before = self.rows, self.bytes


def lost_samples(layout: Layout, record: records.Record) -> int:
    """The NaN rows of a sampled signal."""
    column = layout.fields.get(layout.signal)
    if not layout.continuous or column is None or column.array_dtype.kind != "f":
        return 0
    values = records.field_of(layout, record, layout.signal)
    return int(np.count_nonzero(np.isnan(values[:: len(values) // record.rows])))
