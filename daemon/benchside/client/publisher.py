"""Publishing a stream from a script."""

import atexit
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from benchside.client.connection import Connection, Daemon, NoDaemon
from benchside.client.sender import Rows
from benchside.client.writer import Writer
from benchside.streams import TEXT, Block, Column, Layout, Status
from benchside.streams.block import as_array
from benchside.streams.outlet import BLOCK_BYTES

_pack_time = struct.Struct("=q").pack


class Publisher:
    """One segment of one stream, for one thread. Leaving its `with` block flushes and closes it."""

    def __init__(self, daemon: Daemon, stream: str, layout: Layout) -> None:
        self._daemon = daemon
        self._layout = layout = layout.replace("time")
        self._writer = Writer(daemon, stream)
        try:
            self._writer.open(layout)
        except BaseException:
            self._writer.disconnect()
            raise
        self._packers = [(name, _packer(column)) for name, column in layout.fields.items()]
        self._row_bytes = layout.row_bytes + 8
        atexit.register(self.close)

    def __enter__(self) -> "Publisher":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(Status.STOPPED if kind else Status.COMPLETE, _reason(kind))

    def push(self, /, **row: Any) -> None:
        """Adds one row. Give `time` (integer nanoseconds, UTC) or let it be the present."""
        writer = self._writer
        # The usual call is packed here, for speed. All others take the road that explains errors.
        if len(row) == len(self._packers) and writer.layout is not None:
            item: Rows = (1,)
            try:
                for name, pack in self._packers:
                    item += (pack(row[name]),)
            except (KeyError, TypeError, ValueError, OverflowError, struct.error):
                pass
            else:
                writer.enqueue(item + (self._stamp(),), self._row_bytes)  # noqa: RUF005
                return
        writer.push(Block({name: as_array(value)[np.newaxis] for name, value in row.items()}))

    def push_many(self, rows: Mapping[str, Any] | None = None, /, **fields: Any) -> None:
        """Adds several rows, given as an array or a list for each field."""
        given, writer = {**rows, **fields} if rows else fields, self._writer
        if count := self._exact_rows(given):
            columns = [given[name].tobytes() for name in self._layout.fields]
            times = self._stamp() * count
            writer.enqueue((count, *columns, times), count * self._row_bytes)
        else:
            writer.push(Block(given))

    def now_ns(self) -> int:
        """The present on the daemon's clock, for those who give `time` themselves."""
        return self._writer.clock.now_ns()

    def flush(self) -> None:
        """Waits until the hub has acknowledged every row. From then on no crash can lose them."""
        self._writer.flush()

    def close(self, status: Status = Status.COMPLETE, reason: str = "") -> None:
        if self._writer.layout is None:
            return
        atexit.unregister(self.close)
        try:
            self._writer.close(status, reason)
            self._writer.flush()
        finally:
            self._writer.layout = None
            self._writer.disconnect()
        try:
            with Connection(self._daemon, patience_s=0) as connection:
                connection.request("release", **self._writer.identity)
        except NoDaemon:
            pass  # The lease has gone with the hub.

    def _stamp(self) -> bytes:
        writer = self._writer
        if (now_ns := writer.clock.now_ns()) < writer.last_time_ns:
            return _pack_time(writer.last_time_ns)
        writer.last_time_ns = now_ns
        return _pack_time(now_ns)

    def _exact_rows(self, given: Mapping[str, Any]) -> int:
        """The number of rows, if all are arrays that need no checks or casts. Otherwise 0."""
        rows = 0
        if len(given) != len(self._packers) or self._writer.layout is None:
            return 0
        for name, column in self._layout.fields.items():
            values = given.get(name)
            if type(values) is not np.ndarray or column.dtype == TEXT or not values.ndim:
                return 0
            rows = rows or len(values)
            if values.dtype != column.array_dtype or values.shape != (rows, *column.shape):
                return 0
        return rows if rows * self._row_bytes <= BLOCK_BYTES else 0


def _reason(kind: type[BaseException] | None) -> str:
    return f"The script ended with {kind.__name__}." if kind else ""


def _packer(column: Column) -> Callable[[Any], Any]:
    """Turns one value into what the sender gathers, or raises if that takes a closer look."""
    dtype, shape = column.array_dtype, column.shape
    if column.dtype == TEXT:
        return lambda value: [str.__str__(value)]
    plain = struct.Struct(f"{shape[0] if shape else 1}{dtype.char}").pack

    def pack(value: Any) -> bytes:
        if type(value) is np.ndarray:
            if value.dtype == dtype and value.shape == shape:
                return value.tobytes()
            if dtype.kind == "f" and value.shape == shape:
                return value.astype(dtype, casting="same_kind", copy=False).tobytes()
        elif not shape and (dtype.kind != "b" or type(value) is bool):
            return plain(value)
        elif dtype.kind != "b" and len(shape) == 1 and type(value) in (list, tuple):
            return plain(*value)
        raise TypeError

    return pack
