"""A finished export, read to its end before any of it is stored."""

import hashlib
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchside.drivers.folder import Foreign
from benchside.drivers.hr800 import table, vendor
from benchside.drivers.hr800.parser import WAY_OUT, Parser
from benchside.streams import Block, Layout

CHUNK_BYTES = 2**20
IN_MEMORY_BYTES = 32 * 2**20
TEXT_SUFFIXES = (".txt", ".tsv", ".dat", ".asc")
OTHER_FORMATS = {
    **dict.fromkeys((".l6m", ".l6s", ".l6v"), "LabSpec 6's own format"),
    **dict.fromkeys((".ngc", ".ngs", ".ngv"), "LabSpec 5's own format"),
    ".spc": "the SPC format",
}
READERS = {".csv": table.read_spectra, **dict.fromkeys(vendor.FORMATS, vendor.read_spectra)}


def is_export(path: Path) -> bool:
    """Where a suffix is also that of other data, the start of the file decides."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        return table.holds_spectra(path)
    if suffix == ".xml":
        return vendor.is_vendor_file(path)
    return suffix in (".txt", ".wdf", *OTHER_FORMATS)


def read_export(path: Path, parser: Parser) -> "Export":
    suffix = path.suffix.lower()
    if suffix in READERS:
        return _InMemory(path, parser.name)
    if suffix in TEXT_SUFFIXES:
        return _Spooled(path, parser)
    if known := OTHER_FORMATS.get(suffix):
        raise Foreign(f"{parser.name} is in {known}, which is not read. {WAY_OUT}")
    raise Foreign(f"{parser.name} is not a text export of spectra. {WAY_OUT}")


class Export(ABC):
    layout: Layout
    sha256: str
    doubt: str

    @abstractmethod
    def blocks(self, first_row: int = 0) -> Iterator[Block]: ...


class _InMemory(Export):
    def __init__(self, path: Path, name: str) -> None:
        spectra, self.doubt = READERS[path.suffix.lower()](path)
        with path.open("rb") as file:
            self.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        self.layout = spectra.layout.with_attributes(file=name, sha256=self.sha256)
        self._block = spectra.block

    def blocks(self, first_row: int = 0) -> Iterator[Block]:
        yield self._block.take(slice(first_row, None))


class _Spooled(Export):
    """A large one waits in a temporary file, so that a bad last line leaves nothing half stored."""

    def __init__(self, path: Path, parser: Parser) -> None:
        self._spool = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        digest = hashlib.sha256()
        with path.open("rb") as file:
            while data := file.read(CHUNK_BYTES):
                digest.update(data)
                self._keep(parser.feed(data))
        self._keep(parser.finish())
        assert parser.layout is not None
        self.sha256 = digest.hexdigest()
        self.doubt = parser.doubt
        self.layout = parser.layout.with_attributes(file=parser.name, sha256=self.sha256)

    def blocks(self, first_row: int = 0) -> Iterator[Block]:
        row = np.dtype([(name, c.dtype, c.shape) for name, c in self.layout.fields.items()])
        self._spool.seek(first_row * row.itemsize)
        while data := self._spool.read(row.itemsize * (4 * CHUNK_BYTES // row.itemsize)):
            rows = np.frombuffer(data, row)
            yield Block({name: rows[name].copy() for name in self.layout.fields})

    def _keep(self, blocks: list[Block]) -> None:
        for block in blocks:
            columns = [
                values.reshape(block.rows, -1).copy().view("uint8") for values in block.values()
            ]
            self._spool.write(np.hstack(columns).data)
