"""A finished export, read to its end before any of it is stored."""

import hashlib
import re
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import numpy as np

from benchside.drivers.folder import Foreign
from benchside.drivers.hr800 import table, vendor
from benchside.drivers.hr800.parser import WAY_OUT, OtherLayout, Parser
from benchside.streams import Block, Layout, Segment

CHUNK_BYTES = 2**22
IN_MEMORY_BYTES = 32 * 2**20
TEXT_SUFFIXES = (".txt", ".tsv", ".dat", ".asc")
OTHER_FORMATS = {
    **dict.fromkeys((".l6m", ".l6s", ".l6v"), "LabSpec 6's own format"),
    **dict.fromkeys((".ngc", ".ngs", ".ngv"), "LabSpec 5's own format"),
    ".spc": "the SPC format",
}


def is_export(path: Path) -> bool:
    """Where a suffix is also that of other data, the start of the file decides."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        return table.holds_spectra(path)
    if suffix == ".xml":
        return vendor.is_vendor_file(path)
    return suffix in (".txt", ".wdf", *OTHER_FORMATS)


def _ends_in_separator(file: BinaryIO) -> bool:
    """The mark of a last column that was emptied, or of a program that ends every cell so."""
    file.seek(max(0, file.tell() - 200))
    return bool(re.search(rb"\d[\t;,]+[\r\n]*$", file.read()))


def read_export(path: Path, parser: Parser) -> "Export":
    suffix = path.suffix.lower()
    if suffix in vendor.FORMATS:
        return _InMemory(path, parser.name, *vendor.read_spectra(path))
    if suffix == ".csv":
        return _InMemory(path, parser.name, *table.read_spectra(path, parser.allow_pictures))
    if suffix in TEXT_SUFFIXES:
        try:
            return _Spooled(path, parser)
        except OtherLayout:
            if not table.holds_spectra(path):
                raise
        return _InMemory(path, parser.name, *table.read_spectra(path, parser.allow_pictures))
    if known := OTHER_FORMATS.get(suffix):
        raise Foreign(f"{parser.name} is in {known}, which is not read. {WAY_OUT}")
    raise Foreign(f"{parser.name} is not a text export of spectra. {WAY_OUT}")


class Export(ABC):
    layout: Layout
    sha256: str
    doubt: str
    ends_in_separator: bool

    @abstractmethod
    def blocks(self, first_row: int = 0) -> Iterator[Block]: ...


class _InMemory(Export):
    def __init__(self, path: Path, name: str, spectra: Segment, doubt: str) -> None:
        self.doubt = doubt
        with path.open("rb") as file:
            self.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            self.ends_in_separator = _ends_in_separator(file)
        self.layout = spectra.layout.with_attributes(file=name, sha256=self.sha256)
        self._block = spectra.block

    def blocks(self, first_row: int = 0) -> Iterator[Block]:
        step = 1 + CHUNK_BYTES // self.layout.fields["intensity"].row_bytes
        for start in range(first_row, self._block.rows, step):
            yield self._block.take(slice(start, start + step))


class _Spooled(Export):
    """A large one waits in a temporary file, so that a bad last line leaves nothing half stored."""

    def __init__(self, path: Path, parser: Parser) -> None:
        self._spool = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        self._counts: list[int] = []  # Of rows in each block.
        digest = hashlib.sha256()
        with path.open("rb") as file, ThreadPoolExecutor(1) as beside:
            keeping = beside.submit(self._keep, [])
            while data := file.read(CHUNK_BYTES):
                beside.submit(digest.update, data)
                blocks = parser.feed(data)
                keeping.result()
                keeping = beside.submit(self._keep, blocks)
            keeping.result()
            self.ends_in_separator = _ends_in_separator(file)
        self._keep(parser.finish())
        assert parser.layout is not None
        self.sha256 = digest.hexdigest()
        self.doubt = parser.doubt
        self.layout = parser.layout.with_attributes(file=parser.name, sha256=self.sha256)

    def blocks(self, first_row: int = 0) -> Iterator[Block]:
        self._spool.seek(0)
        for rows in self._counts:
            fields = self.layout.fields.items()
            block = Block({name: np.empty((rows, *c.shape), c.dtype) for name, c in fields})
            for values in block.values():
                self._spool.readinto(values.data)
            if first_row < rows:
                yield block.take(slice(first_row, None))
            first_row = max(0, first_row - rows)

    def _keep(self, blocks: list[Block]) -> None:
        for block in blocks:
            self._counts.append(block.rows)
            for values in block.values():
                self._spool.write(np.ascontiguousarray(values).data)
