"""Appending to one stream's journal file."""

import contextlib
import os
from pathlib import Path

from benchside.journal import records
from benchside.journal.damage import is_torn, read_bytes
from benchside.journal.index import StreamIndex
from benchside.journal.records import Record
from benchside.streams import Close, End, Message, Outlet, Status
from benchside.streams.files import patiently
from benchside.streams.outlet import BLOCK_BYTES, Memo


class StreamLog(StreamIndex):
    """It holds no file open, so that any number may exist.

    Opening one cuts off a torn tail, and raises `DamagedRecord` rather than cut anything else.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.synced = 0  # So many bytes would survive a power cut.
        self.is_in_doubt = False  # Its last fsync failed.
        if path.exists():
            if not is_torn(path, self.size):
                raise records.DamagedRecord(f"{path} is damaged.")
            # The last records say where their writer goes on.
            for _ in records.split(read_bytes(path, self._last_boundary(), self.size)):
                pass
            if path.stat().st_size > self.size:
                os.truncate(path, self.size)

    def append(self, record: Record) -> None:
        """Writes all of the record or, as when the disk is full, none."""
        try:
            # Not "ab", which would write on into an empty file if this one had been deleted.
            with patiently(self.path.open, "r+b" if self.size else "wb", buffering=0) as file:
                file.seek(self.size)
                written = file.write(record.raw)
                while written < len(record.raw):
                    written += file.write(record.raw[written:])
        except OSError:
            with contextlib.suppress(OSError):
                if self.path.stat().st_size > self.size:
                    os.truncate(self.path, self.size)
            raise
        self.add(record)

    def sync(self) -> None:
        """Makes what has been appended survive a power cut. Another thread may append meanwhile."""
        size = self.size
        try:
            with patiently(self.path.open, "r+b") as file:
                # Linux forgets what a failed fsync could not write, and lets the next one succeed.
                for start in range(self.synced, size, BLOCK_BYTES) if self.is_in_doubt else ():
                    file.seek(start)
                    file.write(read_bytes(self.path, start, min(size, start + BLOCK_BYTES)))
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            self.is_in_doubt = True
            raise
        self.synced, self.is_in_doubt = size, False

    def has_shrunk(self) -> bool:
        """Whether the file is shorter than what was appended, as after its disk was pulled out."""
        return self.size > (self.path.stat().st_size if self.path.exists() else 0)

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

    def _last_boundary(self) -> int:
        return next((at for at in reversed(self._boundaries) if at < self.size), 0)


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
