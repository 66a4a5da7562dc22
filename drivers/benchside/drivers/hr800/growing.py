"""Follows an export that grows row by row."""

import hashlib
from pathlib import Path

from benchside.drivers.folder import Arrival
from benchside.drivers.hr800.export import CHUNK_BYTES, TEXT_SUFFIXES
from benchside.drivers.hr800.parser import Parser
from benchside.streams import BenchsideError, Block, Outlet, Status

CHANGED = "The file was changed or removed before all of it was stored."
OVERLAP_BYTES = 256


def has_spectra_in_rows(path: Path, parser: Parser) -> bool:
    """Whether the file starts as a map or a series does, with at least one whole spectrum."""
    if path.suffix.lower() not in TEXT_SUFFIXES:
        return False
    try:
        with path.open("rb") as file:
            return bool(parser.feed(file.read(CHUNK_BYTES).partition(b"\0")[0]))
    except (OSError, BenchsideError):
        return False


def starts_with(path: Path, size: int, sha256: str) -> bool:
    """Whether the first `size` bytes of the file have this hash."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while data := file.read(min(CHUNK_BYTES, size - file.tell())):
            digest.update(data)
    return digest.hexdigest() == sha256


class Follower:
    """Goes on with the outlet's open segment, if it has one. The file is open only briefly."""

    def __init__(self, name: str, parser: Parser, out: Outlet) -> None:
        self.name = name
        self._parser = parser
        self._out = out
        self._digest = hashlib.sha256()
        self._size = 0
        self._overlap = b""  # The last bytes read, which show whether the file was written anew.
        self._stored_rows = out.rows if out.layout is not None else 0

    def advance(self, arrival: Arrival | None, *, finished: bool) -> bool:
        """Stores the rows that have come. Returns whether to go on following."""
        if arrival is None:
            return self._abandon()
        try:
            return self._advance(arrival, finished)
        except OSError:  # A lock, or a share that is away. A file that is gone is no arrival.
            return True

    def _advance(self, arrival: Arrival, finished: bool) -> bool:
        path, out = arrival.path, self._out
        resuming = self._stored_rows and not self._size
        if resuming and not starts_with(path, *out.ledger.get("growing", (0, ""))):
            return self._abandon()
        if finished and not starts_with(path, self._size, self._digest.hexdigest()):
            return self._abandon()
        while not out.stop.is_set():
            with path.open("rb") as file:
                file.seek(self._size - len(self._overlap))
                same, data = file.read(len(self._overlap)) == self._overlap, file.read(CHUNK_BYTES)
            if not same:
                return self._abandon()
            if not finished:  # Zeros are room that the writer has set aside.
                data = data.partition(b"\0")[0]
                if not data:
                    break
            self._digest.update(data)
            self._size += len(data)
            self._overlap = (self._overlap + data[-OVERLAP_BYTES:])[-OVERLAP_BYTES:]
            try:
                blocks = self._parser.feed(data) if data else self._parser.finish()
            except BenchsideError as error:
                if out.layout is not None:
                    out.close(Status.FAILED, str(error), remember=arrival.memo("refused"))
                arrival.refuse(error, out)
                return False
            for block in blocks:
                self._push(block)
            if not data:
                arrival.warn(self._parser.doubt, out)
                sha256 = self._digest.hexdigest()
                out.close(attributes={"sha256": sha256}, remember=arrival.memo(sha256))
                return False
        return True

    def _push(self, block: Block) -> None:
        out, layout = self._out, self._parser.layout
        assert layout is not None
        layout = layout.with_attributes(file=self.name)
        if out.layout is not None and not out.rows and out.layout.replace("time") != layout:
            self._abandon()
        if out.layout is None:
            out.open(layout)
        skipped = min(self._stored_rows, block.rows)
        self._stored_rows -= skipped
        memo = {"growing": [self._size, self._digest.hexdigest()]}
        out.push(block.take(slice(skipped, None)), remember=memo)

    def _abandon(self) -> bool:
        if self._out.layout is not None:
            self._out.close(Status.ABANDONED, CHANGED)
        return False
