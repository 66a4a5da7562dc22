"""One stream's share of a reply to a mirror: records, each with the position that follows it."""

from collections.abc import Sequence
from typing import Any

from benchside.hub.protocol import Position
from benchside.journal import records
from benchside.journal.index import SegmentIndex
from benchside.recording import StoredSegment
from benchside.streams import Close, Event, Message, Open, Status

REPLY_BYTES = 2 * 2**20


class Cursor:
    """An event's time is 0 if it is about the copy, and so has no time in the original."""

    def __init__(self, stream: str, position: Position) -> None:
        self.stream = stream
        self.position = position
        self.data = bytearray()
        self._waits = False  # For more of its run, while other streams go on to the next.

    @property
    def next_run(self) -> int:
        return self.position.run + self.position.done

    @property
    def may_have_more(self) -> bool:
        return len(self.data) > REPLY_BYTES / 2  # Whole rows may leave up to half of it unused.

    def enter(self, run: int, run_id: str) -> bool:
        """Whether `run` is the one to read now."""
        if self._waits or run < self.next_run:
            return False
        if run > self.position.run:
            self.position = Position(run, run_id, missing_rows=self.position.missing_rows)
        return True

    def read(
        self,
        segments: Sequence[SegmentIndex] | Sequence[StoredSegment],
        events: Sequence[Event],
        *,
        ended: bool,
    ) -> None:
        """Takes what is new in the run, as far as there is room."""
        for event in events[self.position.events :]:
            self._add(event, events=self.position.events + 1)
        for segment in segments[self.position.segment :]:
            if len(self.data) >= REPLY_BYTES or not self._read_segment(segment):
                self._waits = True
                return
        if ended:
            self._interrupt(Status.ABANDONED, "The original of these rows was lost in a power cut.")
            self.position = self.position._replace(done=True)
        self._waits = not ended

    def miss(self, rows: int, file: str) -> None:
        """Marks the gap left by a run that had `rows` rows, and whose file is gone."""
        if (missing := rows - self.position.rows) > 0:
            reason = f"{missing:,} rows could not be copied, because their file {file} is gone."
            self._interrupt(Status.OUTAGE, reason)
            total = self.position.missing_rows + missing
            self._add(Event(0, "error", "dropped", reason), rows=rows, missing_rows=total)
        self._interrupt(Status.CONTINUED, "The run ended.")
        self.position = self.position._replace(done=True)

    def start_over(self) -> None:
        reason = "The other daemon has a new recording folder, so the copy begins anew."
        self._interrupt(Status.ABANDONED, reason)
        self.position = Position(0, "")
        self._add(Event(0, "warning", "mirror", reason))

    def _read_segment(self, segment: SegmentIndex | StoredSegment) -> bool:
        """Returns whether that was the last of it."""
        layout, start = segment.layout, self.position.row
        if isinstance(segment, StoredSegment):
            close: Close | None = Close(segment.status, segment.reason, segment.attributes)
        else:
            close = segment.close
        if start < segment.rows or close:
            self._add(Open(layout))
        if start < segment.rows and (missing := self.position.missing_rows):
            # Said again beside rows, since a run with none leaves no file to hold the event.
            gap = f"{missing:,} rows are missing before these, because their files were gone."
            self._add(Event(0, "warning", "dropped", gap), missing_rows=0)
        stop = start + max(1, (REPLY_BYTES - len(self.data)) // max(1, layout.row_bytes))
        for block in segment.blocks(start, stop):
            _, _, _, row, rows, *_ = self.position
            self._add(block, row=row + block.rows, rows=rows + block.rows)
        if close is None or self.position.row < segment.rows:
            return False
        self._add(close, segment=self.position.segment + 1, row=0)
        return True

    def _interrupt(self, status: Status, reason: str) -> None:
        if self.position.row:
            self._add(Close(status, reason), segment=self.position.segment + 1, row=0)

    def _add(self, message: Message, **advance: Any) -> None:
        self.position = self.position._replace(**advance)
        self.data += records.encode(message, {"position": self.position})
