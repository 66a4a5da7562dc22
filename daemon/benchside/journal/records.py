"""Records: messages as bytes. They are the same on the wire and in the journal."""

import itertools
import json
import struct
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import msgpack
import numpy as np
from isal.isal_zlib import crc32

from benchside.streams import (
    TEXT,
    Array,
    BenchsideError,
    Block,
    Close,
    Column,
    Constant,
    End,
    Event,
    Layout,
    Message,
    Open,
    Segment,
    Status,
)
from benchside.streams.layout import as_json
from benchside.streams.outlet import Memo

VERSION = 1
MAGIC = b"\x89BSJ"
MAX_RECORD_BYTES = 2**30

Buffer: TypeAlias = bytes | bytearray | memoryview

# The checksum covers all that follows it: the head, the msgpack part and the raw buffers.
_CHECK = struct.Struct("<4sI")  # magic, CRC-32
_HEAD = struct.Struct(
    "<HHIIIQQq"
)  # version, kind, meta and data size, rows, writer, sequence, time
PREFIX = struct.Struct(_CHECK.format + _HEAD.format[1:])
PREFIX_BYTES = PREFIX.size
UNCHECKED_BYTES = _CHECK.size


class DamagedRecord(BenchsideError):
    pass


class Kind(IntEnum):
    OPEN = 1
    BLOCK = 2
    CLOSE = 3
    END = 4
    EVENT = 5
    MEMO = 6  # Nothing but entries for the ledger.


class Record(NamedTuple):
    kind: int
    rows: int
    writer: int
    sequence: int
    time_ns: int  # Of the last row, if rows have a time.
    meta: dict[str, Any]
    data: memoryview
    raw: memoryview
    size: int


def pack(value: Any) -> bytes:
    # File names that are not valid Unicode must come back unchanged, to be found in the ledger.
    packed: bytes = msgpack.packb(value, unicode_errors="surrogatepass")
    return packed


def unpack(packed: Buffer) -> Any:
    return msgpack.unpackb(packed, unicode_errors="surrogatepass")


def frame(
    kind: Kind,
    meta: dict[str, Any],
    buffers: Sequence[Any] = (),
    *,
    rows: int = 0,
    time_ns: int = 0,
    writer: int = 0,
    sequence: int = 0,
) -> bytearray:
    """Copies each of the `buffers` once, and no more."""
    packed = pack(meta) if meta else b""
    record = bytearray().join([bytes(PREFIX_BYTES), packed, *buffers])
    data_bytes = len(record) - PREFIX_BYTES - len(packed)
    head = VERSION, kind, len(packed), data_bytes, rows, writer, sequence, time_ns
    _HEAD.pack_into(record, _CHECK.size, *head)
    _CHECK.pack_into(record, 0, MAGIC, crc32(memoryview(record)[_CHECK.size :]))
    return record


def encode_rows(
    layout: Layout, rows: int, columns: Sequence[Sequence[Any]], *, writer: int, sequence: int
) -> bytearray:
    """A block whose `columns` are in pieces: bytes, or for text lists."""
    text: dict[str, list[str]] = {}
    buffers: list[bytes] = []
    time_ns = 0
    for (name, column), pieces in zip(layout.fields.items(), columns, strict=True):
        if column.dtype == TEXT:
            text[name] = [value for piece in pieces for value in piece]
        else:
            buffers += pieces
        if name == "time" and column.dtype == "int64":
            time_ns = int(np.frombuffer(pieces[-1], np.int64)[-1])
    meta = {"text": text} if text else {}
    return frame(
        Kind.BLOCK, meta, buffers, rows=rows, time_ns=time_ns, writer=writer, sequence=sequence
    )


def encode(
    message: Message, remember: Memo = None, *, writer: int = 0, sequence: int = 0
) -> bytearray:
    """A block's fields must be in the layout's order and types."""
    meta: dict[str, Any] = {"remember": dict(remember)} if remember else {}
    buffers: list[Any] = []
    rows = time_ns = 0
    match message:
        case Block():
            kind, rows = Kind.BLOCK, message.rows
            for name, values in message.items():
                if values.dtype == object:
                    meta.setdefault("text", {})[name] = values.tolist()
                else:
                    buffers.append(np.ascontiguousarray(values))
            if rows and "time" in message and message["time"].dtype == np.int64:
                time_ns = int(message["time"].flat[-1])
        case Open(layout):
            kind, meta["layout"] = Kind.OPEN, _plain_layout(layout)
        case Close(status, reason, attributes):
            kind, meta["close"] = Kind.CLOSE, [status.value, reason, as_json(attributes)]
        case Event():
            kind, meta["event"] = Kind.EVENT, astuple(message)
        case End():
            kind = Kind.END
    return frame(kind, meta, buffers, rows=rows, time_ns=time_ns, writer=writer, sequence=sequence)


def head_bytes(buffer: Buffer, at: int = 0) -> int:
    """How much of the record at `at` is needed to `peek` at it."""
    if len(buffer) - at < PREFIX_BYTES:
        return PREFIX_BYTES
    meta_bytes: int = PREFIX.unpack_from(buffer, at)[4]
    return PREFIX_BYTES + meta_bytes


def record_bytes(prefix: Buffer) -> int:
    """The size of the record that starts with `prefix`."""
    data_bytes: int = PREFIX.unpack_from(prefix)[5]
    return head_bytes(prefix) + data_bytes


def peek(buffer: memoryview, at: int = 0, *, verify: bool = False) -> Record:
    """The record at `at`. Unless it is to be verified, its raw buffers may be cut short."""
    try:
        magic, checksum, version, kind, meta_bytes, data_bytes, *rest = PREFIX.unpack_from(
            buffer, at
        )
        data_at = PREFIX_BYTES + meta_bytes
        size = data_at + data_bytes
        raw = buffer[at : at + size]
        if magic != MAGIC or (verify and crc32(raw[_CHECK.size :]) != checksum):
            raise ValueError("its checksum is wrong")
        meta = unpack(raw[PREFIX_BYTES:data_at]) if meta_bytes else {}
        if type(meta) is not dict:
            raise ValueError("its description is no map")
    except (ValueError, TypeError, struct.error) as error:
        raise DamagedRecord(f"A record is damaged: {error}.") from None
    if verify and version != VERSION:
        raise BenchsideError(f"A record has format {version}, not {VERSION}. Upgrade Benchside.")
    rows, writer, sequence, time_ns = rest
    return Record(kind, rows, writer, sequence, time_ns, meta, raw[data_at:], raw, size)


def split(buffer: Buffer) -> Iterator[Record]:
    """The whole, verified records that `buffer` consists of."""
    view, at = memoryview(buffer), 0
    while at < len(view):
        record = peek(view, at, verify=True)
        yield record
        at += record.size


def decode(record: Record) -> Open | Close | End | Event | None:
    """The message in any record but a block, whose rows `decode_rows` gives."""
    try:
        return None if record.kind == Kind.BLOCK else _message(record)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as e:
        raise DamagedRecord(f"A record cannot be understood: {e!r}.") from None


def _message(record: Record) -> Open | Close | End | Event | None:
    match record.kind:
        case Kind.OPEN:
            return Open(_layout(record.meta["layout"]))
        case Kind.CLOSE:
            status, reason, attributes = record.meta["close"]
            return Close(Status(status), str(reason), dict(json.loads(attributes)))
        case Kind.EVENT:
            time_ns, level, kind, text = record.meta["event"]
            return Event(int(np.int64(time_ns)), str(level), str(kind), str(text))  # type: ignore[arg-type]
        case Kind.END:
            return End()
    return None


def decode_rows(layout: Layout, records: Sequence[Record]) -> Block:
    """The rows of block records as one block, in fresh, aligned and writable arrays."""
    fields, before = {}, 0
    for name, column in layout.fields.items():
        if column.dtype == TEXT:
            fields[name] = np.array([v for r in records for v in r.meta["text"][name]], object)
            continue
        after = before + column.row_bytes
        data = bytearray().join([r.data[r.rows * before : r.rows * after] for r in records])
        fields[name] = np.frombuffer(data, column.array_dtype).reshape(-1, *column.shape)
        before = after
    return Block(fields)


def field_of(layout: Layout, record: Record, name: str) -> Array:
    """One numeric field of a block record, flat and not copied."""
    numeric = [(n, column) for n, column in layout.fields.items() if column.dtype != TEXT]
    before = sum(c.row_bytes for _, c in itertools.takewhile(lambda f: f[0] != name, numeric))
    column = layout.fields[name]
    data = record.data[record.rows * before : record.rows * (before + column.row_bytes)]
    return np.frombuffer(data, column.array_dtype)


def encode_segment(segment: Segment) -> bytearray:
    close = Close(segment.status, segment.reason)
    return encode(Open(segment.layout)) + encode(segment.block) + encode(close)


def decode_segment(buffer: Buffer) -> Segment:
    first, rows, last = split(buffer)
    opened, close = decode(first), decode(last)
    assert isinstance(opened, Open)
    assert isinstance(close, Close)
    return Segment(opened.layout, decode_rows(opened.layout, [rows]), close.status, close.reason)


def fits(layout: Layout, record: Record) -> bool:
    """Whether a block record holds what `layout` describes."""
    text, data_bytes = record.meta.get("text", {}), 0
    for name, column in layout.fields.items():
        if column.dtype != TEXT:
            data_bytes += column.row_bytes * record.rows
        elif not (isinstance(text, dict) and _is_text(text.get(name), record.rows)):
            return False
    return bool(layout.fields) and data_bytes == len(record.data)


def _is_text(values: object, rows: int) -> bool:
    return isinstance(values, list) and len(values) == rows and set(map(type, values)) <= {str}


def _plain_layout(layout: Layout) -> dict[str, Any]:
    constants = {}
    for name, c in layout.constants.items():
        if c.value.dtype == object:
            dtype, values = TEXT, [str(value) for value in c.value.flat]
            constants[name] = [dtype, c.value.shape, values, c.unit, c.axes, c.description]
        else:
            dtype = c.value.dtype.name
            data = c.value.astype(dtype).tobytes()
            constants[name] = [dtype, c.value.shape, data, c.unit, c.axes, c.description]
    return {
        "fields": {name: asdict(column) for name, column in layout.fields.items()},
        "constants": constants,
        "attributes": as_json(layout.attributes),
        "signal": layout.signal,
        "continuous": layout.continuous,
    }


def _layout(plain: dict[str, Any]) -> Layout:
    constants = {}
    for name, (dtype, shape, data, *described) in plain["constants"].items():
        checked = Column(dtype).array_dtype
        values = np.array(data, object) if dtype == TEXT else np.frombuffer(data, checked).copy()
        constants[name] = Constant(values.reshape(shape), *described)
    return Layout(
        {name: Column(**column) for name, column in plain["fields"].items()},
        constants,
        json.loads(plain["attributes"]),
        plain["signal"],
        plain["continuous"],
    )
