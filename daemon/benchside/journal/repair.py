"""Saving all that is sound in a journal file, and marking in it what is not."""

import dataclasses
import itertools
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from benchside.journal import records
from benchside.journal.damage import is_torn, sound_spans
from benchside.journal.records import Buffer, Kind, Record
from benchside.streams import Close, Event, Layout, Open, Status
from benchside.streams.files import whole_file

_BEFORE = "The journal was damaged after these rows."
_AFTER = "These rows follow damage to the journal. Their layout is taken from the rows before it."


def repair(path: Path, aside: Path) -> Event | None:
    """Cuts a torn tail, and removes other damage, once the file has been copied to `aside`.

    Returns the event that then tells of the damage, in the file too.
    """
    spans, size = list(sound_spans(path)), path.stat().st_size
    end = spans[-1][1] if spans else 0
    size = end if is_torn(path, end) else size
    if lost := size - sum(stop - start for start, stop in spans):
        message = f"{lost:,} bytes were damaged. The file is kept as {set_aside(path, aside)}."
        event = Event(time.time_ns(), "error", "damaged", message)
        with whole_file(path, replace=True) as partial, partial.open("wb") as file:
            file.writelines(_mended(path, spans, size))
            file.write(records.encode(event))
        return event
    os.truncate(path, end)
    return None


def set_aside(path: Path, aside: Path) -> Path:
    """Copies a damaged file to `aside`, or to a name like it that is free."""
    aside.parent.parent.mkdir(exist_ok=True)
    aside.parent.mkdir(exist_ok=True)
    others = (aside.with_stem(f"{aside.stem}_{count}") for count in itertools.count(2))
    free = next(name for name in itertools.chain([aside], others) if not name.exists())
    with whole_file(free) as partial:
        shutil.copyfile(path, partial)
    return free


def _mended(path: Path, spans: list[tuple[int, int]], size: int) -> Iterator[Buffer]:
    mender = _Mender()
    with path.open("rb") as file:
        for start, stop in spans:
            file.seek(start)
            while file.tell() < stop:
                raw = file.read(records.PREFIX_BYTES)
                raw += file.read(records.record_bytes(raw) - len(raw))
                yield from mender.take(records.peek(memoryview(raw)))
            if stop < size or mender.is_presumed:
                yield from mender.gap()


class _Mender:
    """Closes the segment at each gap, and opens another for the rows that follow.

    Neither part keeps the memo that says that its file was taken, so the file is taken again.
    """

    def __init__(self) -> None:
        self.is_presumed = False
        self._is_open = False
        self._layout: Layout | None = None

    def take(self, record: Record) -> Iterator[Buffer]:
        message = records.decode(record)
        if record.kind == Kind.BLOCK and not self._is_open:
            if self._layout is None or not records.fits(self._layout, record):
                return  # Its Open was lost, so nothing says what these bytes mean.
            yield records.encode(Open(self._presumed(self._layout)))
            self._is_open = self.is_presumed = True
        elif isinstance(message, Open):
            self._layout, self._is_open = message.layout, True
        elif isinstance(message, Close):
            if self.is_presumed or not self._is_open:
                yield from self.gap(writer=record.writer, sequence=record.sequence)
                return
            self._is_open = False
        yield record.raw

    def gap(self, writer: int = 0, sequence: int = 0) -> Iterator[Buffer]:
        if self._is_open:
            close = Close(Status.DAMAGED, _AFTER if self.is_presumed else _BEFORE)
            yield records.encode(close, writer=writer, sequence=sequence)
        self._is_open = self.is_presumed = False

    @staticmethod
    def _presumed(layout: Layout) -> Layout:
        """The gap may have swallowed the start of another map, so these rows name no file."""
        return layout if layout.continuous else dataclasses.replace(layout, attributes={})
