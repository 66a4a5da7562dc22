"""Asking another daemon for what is new, through any outage of either end or of the link."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from benchside.client.connection import Connection
from benchside.client.mirror.copy import Copy
from benchside.client.mirror.sessions import Sessions
from benchside.client.offsets import RemoteClock
from benchside.client.remote import Remote
from benchside.hub.protocol import Position, Reply
from benchside.streams import BenchsideError, Outlet, Status
from benchside.streams.errors import suggest

POLL_S = 0.05
RETRY_S = 0.5
NOTE_CLOCK_NS = 600 * 10**9

Run = dict[str, Any]


class Copier:
    """`begin` is told of each of their runs before its first rows, and None after the last."""

    def __init__(
        self,
        remote: Remote,
        streams: Sequence[tuple[str, Outlet]],
        start: str,
        begin: Callable[[Run | None], None] = lambda _: None,
    ) -> None:
        self._host, self._start, self._begin = remote.host, start, begin
        self._connection = Connection(remote, patience_s=0)
        self._copies = [Copy(remote.host, stream, out) for stream, out in streams]
        self._out = self._copies[0].out  # For what is said once, of all.
        self._sessions = Sessions([(c.session, c.last) for c in self._copies if c.session])
        self._run: Run | None = None
        self._problems: set[str] = set()  # Of the present outage.
        self._noted_ns = 0

    def run(self) -> None:
        """Until the stop. A map is copied to its end first, or left open for the next start."""
        with self._connection:
            pause_s = 0.0
            while self._out.wait(pause_s) or self._finishes_a_map(pause_s):
                pause_s = self.step()
        self.close()

    def close(self) -> None:
        for copy in self._copies:
            copy.close(Status.STOPPED, "The daemon was stopped.")

    def step(self) -> float:
        """Returns how long to wait before the next."""
        streams = [[copy.stream, copy.position] for copy in self._copies]
        try:
            reply = self._connection.request("copy", streams=streams, start=self._start)
        except BenchsideError as error:
            self._complain(str(error))
            return RETRY_S
        if self._problems:
            self._problems.clear()
            self._out.event("info", "connected", f"{self._host} answers. Catching up.")
        self._take(reply)
        state = "catching up" if (more := reply.header["more"]) else "copying"
        for copy in self._copies:
            if copy.stream in (known := reply.header["streams"]):
                copy.out.report(state, f"{copy.stream} from {self._host}")
            else:
                copy.out.report("waiting", lacks(self._host, copy.stream, known))
        return 0 if more else POLL_S

    def _finishes_a_map(self, pause_s: float) -> bool:
        if not any(copy.out.layout and not copy.out.layout.continuous for copy in self._copies):
            return False
        time.sleep(pause_s)
        return True

    def _take(self, reply: Reply) -> None:
        header, data = reply.header, memoryview(reply.data)
        run = header["run"]
        if header["leads"] and run != self._run and (data or not header["more"]):
            self._begin(run)
            self._run, self._noted_ns = run, 0
        clock = self._connection.clock
        assert isinstance(clock, RemoteClock)
        offset_ns = clock.reading.offset_ns + self._out.clock.anchor_ns
        self._sessions.measured(clock.session, clock.reading._replace(offset_ns=offset_ns))
        if data:
            begun = any(copy.has_rows_of(run["id"]) for copy in self._copies)
            last_ns = max(copy.last.our_ns for copy in self._copies)
            self._sessions.choose(run["session"], run["started_ns"], last_ns, begun=begun)
        places = zip(self._copies, header["sizes"], header["positions"], strict=True)
        for copy, size, position in places:
            if size:
                copy.take(data[:size], self._sessions.timebase, self._sessions.chosen)
                self._note_clock(copy)
            copy.advance(Position(*position))
            data = data[size:]

    def _note_clock(self, copy: Copy) -> None:
        """For segments that the hub here splits or a crash cuts, and that so keep few offsets."""
        if copy.out.layout and (now_ns := self._out.clock.now_ns()) > self._noted_ns:
            self._noted_ns = now_ns + NOTE_CLOCK_NS
            copy.out.event("info", "clock", describe_offset(self._host, copy.last.offset_ns))

    def _complain(self, problem: str) -> None:
        if problem not in self._problems:
            self._problems.add(problem)
            self._out.event("warning", "disconnected", problem)
        for copy in self._copies:
            copy.out.report("connecting", problem)


def lacks(host: str, stream: str, streams: list[str]) -> str:
    return f'{host} has no source "{stream}" so far. {suggest(stream, streams)}'


def describe_offset(host: str, offset_ns: int) -> str:
    side = "behind" if offset_ns > 0 else "ahead of"
    return f"The clock of {host} is {abs(offset_ns) / 1e9:.6f} s {side} this machine's."
