"""Two kinds of CRC-32: the file's finds any damage, and each dataset's says where it is.

The file's is a line of text after HDF5's last byte, where no HDF5 reader looks. So it is checked
without HDF5, which some damage would crash.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
from isal.isal_zlib import crc32

from benchside.streams import Array, BenchsideError

CRC32 = "crc32"
CHECKSUMS = "checksums"
_LINE = b"\nbenchside crc32 %08x\n"
_LINE_BYTES = len(_LINE % 0)
_READ_BYTES = 2**20


def values_crc(values: Array, before: int = 0) -> int:
    """Of numbers as they are stored, and of text as UTF-8 with a NUL after each."""
    if values.dtype == object:
        return crc32("\0".join([*values.flat, ""]).encode(), before)
    return crc32(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data, before)


def append_checksum(path: Path) -> None:
    with path.open("r+b") as file:
        crc = _file_crc(file, path.stat().st_size, lambda _: None)
        file.seek(0, os.SEEK_END)
        file.write(_LINE % crc)


def checksum_holds(path: Path, progress: Callable[[float], None] = lambda _: None) -> bool | None:
    """None if the file does not end in a checksum."""
    size = max(0, path.stat().st_size - _LINE_BYTES)
    with path.open("rb") as file:
        file.seek(size)
        if not re.fullmatch(rb"\nbenchside crc32 .{8}\n", line := file.read(), re.DOTALL):
            return None
        file.seek(0)
        return line == _LINE % _file_crc(file, size, progress)


def refuse_damaged(path: Path) -> None:
    if checksum_holds(path) is False:
        raise BenchsideError(f"{path} is damaged. `benchside verify` tells what in it is sound.")


def _file_crc(file: BinaryIO, size: int, progress: Callable[[float], None]) -> int:
    crc = 0
    for start in range(0, size, _READ_BYTES):
        crc = crc32(file.read(min(_READ_BYTES, size - start)), crc)
        progress(start / size)
    return crc
