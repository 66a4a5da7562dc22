"""Checking a journal file after the daemon died, and saving all that is sound in it."""

import mmap
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchside.journal import records
from benchside.journal.records import DamagedRecord, Kind
from benchside.streams import Close, Layout, Open, Status
from benchside.streams.files import whole_file


def repair(path: Path, aside: Path) -> int:
    """Cuts a torn tail, and removes other damage. Returns the bytes lost to the latter.

    A damaged file is first copied to `aside`. Its segments are closed as damaged at each gap.
    """
    spans = _sound_spans(path)
    size = path.stat().st_size
    end = spans[-1][1] if spans else 0
    lost = end - sum(stop - start for start, stop in spans) + _whole_but_wrong(path, end)
    if lost:
        aside.parent.mkdir(parents=True, exist_ok=True)
        if not aside.exists():
            shutil.copyfile(path, aside)
        with whole_file(path, replace=True) as partial, partial.open("wb") as file:
            file.writelines(_mended(path, spans, size))
    else:
        with path.open("r+b") as file:
            file.truncate(end)
    return lost


def _sound_spans(path: Path) -> list[tuple[int, int]]:
    """The stretches of the file that are verified records, as (start, stop)."""
    spans: list[tuple[int, int]] = []
    if not path.stat().st_size:
        return spans
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        at = 0
        while 0 <= at < len(data):
            if size := _verified_size(data, at):
                start = spans.pop()[0] if spans and spans[-1][1] == at else at
                at += size
                spans.append((start, at))
            else:
                at = data.find(records.MAGIC, at + 1)
    return spans


def _verified_size(data: mmap.mmap, at: int) -> int:
    try:
        return records.peek(memoryview(data), at, verify=True).size
    except DamagedRecord:
        return 0


def _whole_but_wrong(path: Path, at: int) -> int:
    """The size of a last record that has its full length, and so was damaged rather than torn."""
    with path.open("rb") as file:
        file.seek(at)
        tail = memoryview(file.read())
    try:
        return len(tail) if records.peek(tail).size <= len(tail) else 0
    except DamagedRecord:
        return 0


def _mended(path: Path, spans: list[tuple[int, int]], size: int) -> Iterator[records.Buffer]:
    gap = records.encode(Close(Status.DAMAGED, "The journal was damaged after these rows."))
    layout: Layout | None = None
    is_open = False
    with path.open("rb") as file:
        for start, stop in spans:
            file.seek(start)
            while file.tell() < stop:
                raw = file.read(records.PREFIX_BYTES)
                raw += file.read(records.record_bytes(raw) - len(raw))
                record = records.peek(memoryview(raw))
                if record.kind == Kind.BLOCK and not is_open:
                    if layout is None or not records.fits(layout, record):
                        continue  # Its Open was lost, so nothing says what these bytes mean.
                    yield records.encode(Open(layout))
                    is_open = True
                match records.decode(record):
                    case Open() as opened:
                        layout, is_open = opened.layout, True
                    case Close() if not is_open:
                        layout = None
                        continue
                    case Close():
                        layout, is_open = None, False
                yield raw
            if is_open and stop < size:
                yield gap
                is_open = False
