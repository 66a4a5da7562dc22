"""Appending to one stream's journal file."""

import os
from pathlib import Path

from benchside.journal import records
from benchside.journal.index import StreamIndex
from benchside.journal.records import Record
from benchside.streams import Close, End, Message, Outlet, Status
from benchside.streams.outlet import Memo


class StreamLog(StreamIndex):
    """Opening one cuts off a torn tail. It holds no file open, so that any number may exist."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if path.exists():
            os.truncate(path, self.size)

    def append(self, record: Record) -> None:
        """Writes all of the record or, as when the disk is full, none."""
        try:
            with self.path.open("ab") as file:
                file.write(record.raw)
        except OSError:
            if self.path.exists():
                os.truncate(self.path, self.size)
            raise
        self.add(record)

    def write(self, message: Message, remember: Memo = None) -> None:
        self.append(records.peek(memoryview(records.encode(message, remember))))

    def interrupt(self, status: Status, reason: str) -> None:
        """Closes the open segment, if there is one."""
        if self.open_segment:
            self.write(Close(status, reason))

    def finish(self, status: Status, reason: str) -> None:
        """Ends the stream, unless it has ended."""
        if not self.ended:
            self.interrupt(status, reason)
            self.write(End())


class LogOutlet(Outlet):
    """Writes straight to a journal, where there is no hub. It goes on from what the file holds."""

    def __init__(self, path: Path, *, source: bool) -> None:
        super().__init__(source=source)
        self.log = StreamLog(path)
        self.ledger = dict(self.log.memos)
        self.closed_segments = sum(segment.close is not None for segment in self.log.segments)
        if segment := self.log.open_segment:
            self.layout, self.rows = segment.layout, segment.rows

    def _send(self, message: Message, remember: Memo) -> None:
        self.log.write(message, remember)
