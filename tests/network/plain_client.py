"""A client written from docs/protocol.md alone, with none of Benchside's code and no NumPy."""

import json
import math
import random
import struct
import time
import zlib

import msgpack
import zmq

MAGIC = b"\x89\x42\x53\x4a"
HEAD = struct.Struct("<HHIIIQQq")
OPEN, BLOCK, CLOSE, END, EVENT = 1, 2, 3, 4, 5
CODES = {"bool": "?", "int16": "h", "int64": "q", "float32": "f", "float64": "d"}


def record(kind, about, data=b"", rows=0, writer=0, sequence=0, time_ns=0):
    packed = msgpack.packb(about) if about else b""
    rest = HEAD.pack(1, kind, len(packed), len(data), rows, writer, sequence, time_ns)
    rest += packed + data
    return MAGIC + struct.pack("<I", zlib.crc32(rest)) + rest


def split(frame):
    """Gives each record's kind, map, data and number of rows."""
    while frame:
        _, kind, map_size, data_size, rows, *_ = HEAD.unpack_from(frame, 8)
        data_at, end = 48 + map_size, 48 + map_size + data_size
        assert frame[:8] == MAGIC + struct.pack("<I", zlib.crc32(frame[8:end]))
        yield kind, msgpack.unpackb(frame[48:data_at]) if map_size else {}, frame[data_at:end], rows
        frame = frame[end:]


def form(field, rows):
    return struct.Struct(f"<{rows * math.prod(field.get('shape', []))}{CODES[field['dtype']]}")


class Client:
    def __init__(self, port, secret="", server_key="", private_key=b""):
        self.secret = secret
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger, self.socket.rcvtimeo = 0, 60_000
        if server_key:
            self.socket.curve_serverkey = bytes.fromhex(server_key)
            self.socket.curve_publickey = zmq.curve_public(private_key)
            self.socket.curve_secretkey = private_key
        self.socket.connect(f"tcp://127.0.0.1:{port}")
        self.round_trip_ns, self.offset_ns = min(self._compare_clocks() for _ in range(20))

    def ask(self, op, records=b"", **keys):
        request = {"version": 1, "op": op, "secret": self.secret, **keys}
        self.socket.send_multipart([msgpack.packb(request), records])
        packed, records = self.socket.recv_multipart()
        if "error" in (reply := msgpack.unpackb(packed)):
            raise RuntimeError(reply["error"], reply["code"])
        return reply, records

    def now_ns(self):
        return time.perf_counter_ns() + self.offset_ns

    def blocks(self, stream):
        """From the start of the run. Each maps a field's name to its values, flat."""
        place, _ = self.ask("position", stream=stream, start="run")
        while not place.get("stopped"):
            where = {"run": place["run"], "offset": place["offset"]}
            reply, frame = self.ask("read", stream=stream, wait_s=5, **where)
            place = reply or place
            for kind, about, data, rows in split(frame):
                if kind == OPEN:
                    fields = about["layout"]["fields"]
                elif kind == BLOCK:
                    block = dict(about.get("text", {}))
                    for name in (name for name in fields if fields[name]["dtype"] != "str"):
                        numbers = form(fields[name], rows)
                        block[name], data = list(numbers.unpack_from(data)), data[numbers.size :]
                    yield block

    def _compare_clocks(self):
        before_ns = time.perf_counter_ns()
        time_ns = self.ask("clock")[0]["time_ns"]
        after_ns = time.perf_counter_ns()
        return after_ns - before_ns, time_ns - (before_ns + after_ns) // 2


class Publisher:
    """It waits for each acknowledgement, and so keeps only one record."""

    def __init__(self, client, stream, layout):
        self.client, self.layout, self.sequence = client, layout, 0
        self.who = {"stream": stream, "writer": random.randrange(1, 2**63)}
        client.ask("lease", **self.who)
        self.write(OPEN, {"layout": layout})

    def write(self, kind, about, data=b"", rows=0, time_ns=0):
        self.sequence += 1
        frame = kept = record(kind, about, data, rows, self.who["writer"], self.sequence, time_ns)
        while (reply := self.client.ask("write", frame, **self.who)[0])[
            "acknowledged"
        ] < self.sequence:
            frame = record(OPEN, {"layout": self.layout}) + kept if reply.get("reopen") else kept
            time.sleep(0.1 * ("hold" in reply))

    def push(self, **block):
        fields, rows = self.layout["fields"], len(block["time"])
        text = {name: block[name] for name in fields if fields[name]["dtype"] == "str"}
        data = b"".join(form(fields[n], rows).pack(*block[n]) for n in fields if n not in text)
        self.write(BLOCK, {"text": text} if text else {}, data, rows, block["time"][-1])

    def close(self, **attributes):
        self.write(CLOSE, {"close": ["complete", "", json.dumps(attributes)]})
        self.client.ask("release", **self.who)
