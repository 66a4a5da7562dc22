"""A finished export, read to its end before any of it is stored."""

import hashlib
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchside.drivers.folder import Foreign
from benchside.drivers.hr800.parser import WAY_OUT, Parser
from benchside.streams import Block, Layout

CHUNK_BYTES = 2**20
IN_MEMORY_BYTES = 32 * 2**20
TEXT_SUFFIXES = (".txt", ".tsv", ".dat", ".asc")
OTHER_FORMATS = {
    **dict.fromkeys((".l6m", ".l6s", ".l6v"), "LabSpec 6's own format"),
    **dict.fromkeys((".ngc", ".ngs", ".ngv"), "LabSpec 5's own format"),
    ".spc": "the SPC format",
    ".wdf": "Renishaw's format",
    ".xml": "XML",
}


def _refuse_foreign(path: Path, name: str) -> None:
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise Foreign(f"{name} is in {OTHER_FORMATS[suffix]}, which is not read. {WAY_OUT}")
    if suffix not in TEXT_SUFFIXES:
        raise Foreign(f"{name} is not a text export of spectra. {WAY_OUT}")


class Export:
    """A large one waits in a temporary file, so that a bad last line leaves nothing half stored."""

    def __init__(self, path: Path, parser: Parser) -> None:
        _refuse_foreign(path, parser.name)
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
        self.layout: Layout = parser.layout.with_attributes(file=parser.name, sha256=self.sha256)

    def blocks(self, first_row: int = 0) -> Iterator[Block]:
        row = np.dtype([(name, c.dtype, c.shape) for name, c in self.layout.fields.items()])
        self._spool.seek(first_row * row.itemsize)
        while data := self._spool.read(row.itemsize * (4 * CHUNK_BYTES // row.itemsize)):
            table = np.frombuffer(data, row)
            yield Block({name: table[name].copy() for name in self.layout.fields})

    def _keep(self, blocks: list[Block]) -> None:
        for block in blocks:
            columns = [
                values.reshape(block.rows, -1).copy().view("uint8") for values in block.values()
            ]
            self._spool.write(np.hstack(columns).data)
