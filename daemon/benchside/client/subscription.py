"""Reading a stream from a script."""

import contextlib
import itertools
import math
import time
from collections import deque

from benchside.client.connection import PATIENCE_S, Connection, Daemon
from benchside.hub.protocol import Reply
from benchside.journal import records
from benchside.journal.damage import read_bytes
from benchside.journal.folders import Folders
from benchside.journal.run import stream_path
from benchside.streams import BenchsideError, Block, Layout, Open

POLL_S = 5.0


class FellBehind(BenchsideError):
    """Runs were sealed before the subscriber had read them. Iterating again goes on after them."""


class Subscription:
    """Iterates over a stream's blocks, from run to run, until the daemon stops.

    `layout` is that of the block last given. Waiting longer than `timeout_s` for a block raises
    `TimeoutError`.
    """

    def __init__(self, daemon: Daemon, stream: str, start: str, timeout_s: float | None) -> None:
        self.stream = stream
        self.layout = Layout()
        self._timeout_s = math.inf if timeout_s is None else timeout_s
        self._reading = Layout()
        self._ready: deque[tuple[Layout, Block]] = deque()
        self._folders = daemon if isinstance(daemon, Folders) else None
        self._connection = Connection(daemon, PATIENCE_S)
        try:
            self._position, opening = self._connection.request(
                "position", stream=stream, start=start
            )
        except BaseException:
            self.close()
            raise
        self._take(opening)

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> "Subscription":
        return self

    def __next__(self) -> Block:
        deadline = time.perf_counter() + self._timeout_s
        while not self._ready:
            wait_s = min(POLL_S, max(0, deadline - time.perf_counter()))
            header, data = self._read(wait_s)
            if header.get("stopped"):
                raise StopIteration
            if header:
                self._position = {"run": header["run"], "offset": header["offset"]}
                self._take(data)
            elif time.perf_counter() >= deadline:
                raise TimeoutError(f'"{self.stream}" had no rows for {self._timeout_s} s.')
            if header.get("missed"):
                raise FellBehind(
                    f'Rows of "{self.stream}" were passed over: their run was sealed before this '
                    "subscriber had read them. They are in its file."
                )
        self.layout, block = self._ready.popleft()
        return block

    def close(self) -> None:
        self._connection.close()

    def _read(self, wait_s: float) -> Reply:
        asked = {"stream": self.stream, "wait_s": wait_s, "reads_files": bool(self._folders)}
        reply = self._connection.request("read", **asked, **self._position)
        if not (self._folders and reply.header.get("in_file")):
            return reply
        path = stream_path(self._folders.journal(reply.header["run"]), self.stream)
        start, stop = self._position["offset"], reply.header["offset"]
        with contextlib.suppress(OSError):
            if len(data := read_bytes(path, start, stop)) == stop - start:
                return Reply(reply.header, data)
        self._folders = None  # This user may not read it, or the hub knows what became of it.
        return self._read(wait_s)

    def _take(self, data: records.Buffer) -> None:
        for kind, group in itertools.groupby(records.split(data), lambda record: record.kind):
            if kind == records.Kind.BLOCK:
                self._ready.append((self._reading, records.decode_rows(self._reading, [*group])))
            elif isinstance(message := records.decode([*group][-1]), Open):
                self._reading = message.layout
