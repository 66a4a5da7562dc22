"""Appending to one stream's journal file."""

import contextlib
import os
from concurrent.futures import Executor, Future, wait
from pathlib import Path

from benchside.journal import records
from benchside.journal.courtesy import TURN_BYTES, Courtesy
from benchside.journal.damage import is_torn, read_bytes
from benchside.journal.index import StreamIndex
from benchside.journal.records import Record
from benchside.streams import Close, End, Message, Outlet, Status
from benchside.streams.files import patiently
from benchside.streams.outlet import BLOCK_BYTES, Memo

KEPT_BYTES = 2**14


class StreamLog(StreamIndex):
    """It holds no file open, so that any number may exist.

    Opening one cuts off a torn tail, and raises `DamagedRecord` rather than cut anything else.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.synced = 0  # So many bytes would survive a power cut.
        self.is_in_doubt = False  # Its last fsync failed.
        self._last = b""
        self._courtesy = Courtesy()
        self.ahead: tuple[Record, Future[None]] | None = None
        if path.exists():
            if not is_torn(path, self.size):
                raise records.DamagedRecord(f"{path} is damaged.")
            # The last records say where their writer goes on.
            for _ in records.split(read_bytes(path, self._last_boundary(), self.size)):
                pass
            self._cut_tail()

    def append(self, record: Record) -> None:
        """Writes all of the record or, as when the disk is full, none."""
        try:
            self._write(record.raw, self._written_ahead(record))
        except OSError:
            with contextlib.suppress(OSError):
                self._cut_tail()
            raise
        self._last = bytes(record.raw) if record.size <= KEPT_BYTES else b""
        self.add(record)

    def write_ahead(self, record: Record, pool: Executor) -> Future[None]:
        """Writes all but the last byte, which leaves a torn tail until `append` or `settle`."""
        self.ahead = record, pool.submit(self._write, record.raw[:-1], 0)
        return self.ahead[1]

    def settle(self) -> None:
        """Takes back what was written ahead and has not been appended."""
        if self.ahead:
            wait([self.ahead[1]])
            self._cut_tail()
            self.ahead = None

    def read(self, start: int, stop: int) -> bytes:
        if self._last and (start, stop) == (self.size - len(self._last), self.size):
            return self._last  # What a subscriber that keeps up asks for.
        return read_bytes(self.path, start, stop)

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

    def _written_ahead(self, record: Record) -> int:
        """How many of the record's bytes are in place."""
        if self.ahead:
            ahead, writing = self.ahead
            # A record's prefix has its checksum, its writer and its number.
            is_same = ahead.raw[: records.PREFIX_BYTES] == record.raw[: records.PREFIX_BYTES]
            if is_same and ahead.raw.obj is record.raw.obj and not writing.exception():
                self.ahead = None
                return record.size - 1
            self.settle()
        return 0

    def _write(self, raw: memoryview, done: int) -> None:
        # Not "ab", which would write on into an empty file if this one had been deleted.
        with patiently(self.path.open, "r+b" if self.size else "wb", buffering=0) as file:
            file.seek(self.size + done)
            while done < len(raw):
                turn_bytes = TURN_BYTES - (self.size + done) % TURN_BYTES  # Aligned is quicker.
                done += file.write(raw[done : done + turn_bytes])
                if done < len(raw):
                    self._courtesy.offer_core()

    def _cut_tail(self) -> None:
        if self.path.stat().st_size > self.size:
            os.truncate(self.path, self.size)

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
