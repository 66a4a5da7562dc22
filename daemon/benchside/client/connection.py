"""One connection to the hub, which outlasts the hub's restarts."""

import math
import struct
import time
import weakref
from typing import Any, TypeAlias

import zmq

from benchside.client.offsets import Reading, RemoteClock
from benchside.client.remote import Remote
from benchside.hub import protocol
from benchside.hub.protocol import Address, Refused, Reply
from benchside.journal import records
from benchside.journal.folders import Folders
from benchside.streams import BenchsideError
from benchside.streams.clock import Clock, ticks_ns

PATIENCE_S = 30.0
RETRY_S = 0.05
REMOTE_RETRY_S = 0.25
REPLY_S = 10.0
COMPARE_CLOCKS_S = 2.0

Daemon: TypeAlias = Folders | Remote

# The secret is wrong if another daemon has the port since this one's hub died.
_WORTH_RETRYING = ("secret", "key", "away")
_RECONNECT_MS = 10**9  # Never, but with -1 the monitor would not tell of a failure.
_FAILURES = (
    zmq.EVENT_DISCONNECTED
    | zmq.EVENT_CONNECT_RETRIED
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
)


class NoDaemon(BenchsideError):
    """No hub answered in time."""


class Connection:
    """For one thread at a time. It keeps trying for `patience_s` to reach the hub.

    After the first request, `clock` is the daemon's.
    """

    def __init__(self, daemon: Daemon, patience_s: float = math.inf) -> None:
        self.daemon = daemon
        self.patience_s = patience_s
        self.address = Address(0, "", 0)
        self.clock: Clock = RemoteClock() if isinstance(daemon, Remote) else Clock()
        self._sockets: list[zmq.SyncSocket] = []
        self._poller = zmq.Poller()
        self._failure = 0  # The monitor's last event.
        self._reply_s = REPLY_S
        self._compared = -math.inf
        weakref.finalize(self, _close, self._sockets).atexit = False

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request(self, op: str, data: records.Buffer = b"", /, **fields: Any) -> Reply:
        """With `wait_s`, the hub waits so long for an answer before it sends an empty reply."""
        deadline = time.perf_counter() + fields.get("wait_s", 0) + self.patience_s
        while True:
            try:
                reply = self._attempt({"op": op, **fields}, data)
            except BaseException:
                self.close()  # Or the late reply would be taken for that of the next request.
                raise
            if reply is not None:
                break
            self.close()
            if time.perf_counter() >= deadline:
                raise NoDaemon(self._absence())
            time.sleep(REMOTE_RETRY_S if isinstance(self.daemon, Remote) else RETRY_S)
        if "error" in reply.header:
            raise Refused(reply.header["error"], reply.header["code"])
        return reply

    def close(self) -> None:
        _close(self._sockets)

    def _attempt(self, header: dict[str, Any], data: records.Buffer) -> Reply | None:
        if not self._sockets and not self._connect():
            return None
        if isinstance(self.clock, RemoteClock):
            return self._ask_gateway(self.clock, header, data)
        while len(data) > protocol.LARGE_BYTES:
            turn = self._exchange({"op": "turn", "bytes": len(data), "wait_s": 1}, b"")
            if turn is None or "error" in turn.header:
                return turn
            if turn.header:
                break
        return self._exchange(header, data)

    def _ask_gateway(
        self, clock: RemoteClock, header: dict[str, Any], data: records.Buffer
    ) -> Reply | None:
        if len(data) > protocol.MAX_REMOTE_BYTES:
            most_mb = protocol.MAX_REMOTE_BYTES / 1e6
            raise BenchsideError(f"A row from another machine holds at most {most_mb:.0f} MB.")
        due = time.perf_counter() - self._compared > COMPARE_CLOCKS_S
        if due and not self._compare_clocks(clock):
            return None
        started = time.perf_counter()
        reply = self._exchange(header, data)
        if reply or not self._failure:  # A slow link gets ever longer to carry a large row.
            took_s = time.perf_counter() - started - header.get("wait_s", 0)
            self._reply_s = min(max(REPLY_S, 2 * took_s), 30 * REPLY_S)
        return reply

    def _compare_clocks(self, clock: RemoteClock) -> bool:
        """A burst of round trips. Only on a new connection may it hold the request up for long."""
        trips, most_s = (32, 0.5) if self._compared < 0 else (8, 0.02)
        deadline = math.inf
        for _ in range(trips):
            asked_ns = ticks_ns()
            if not (reply := self._exchange({"op": "clock"}, b"")):
                return False
            if "error" in reply.header:
                raise Refused(reply.header["error"])
            reading = Reading.of(asked_ns, reply.header["time_ns"], ticks_ns())
            clock.compare(reply.header["session"], reading)
            self._compared = time.perf_counter()
            if self._compared > (deadline := min(deadline, self._compared + most_s)):
                break
        return True

    def _exchange(self, header: dict[str, Any], data: records.Buffer) -> Reply | None:
        socket, monitor = self._sockets
        header |= {"version": protocol.VERSION, "secret": self.address.secret}
        socket.send(records.pack(header), zmq.SNDMORE)
        socket.send(data, copy=False)
        ready = dict(self._poller.poll(round(1000 * (header.get("wait_s", 0) + self._reply_s))))
        if socket not in ready:
            self._failure = struct.unpack_from("H", monitor.recv())[0] if ready else 0
            return None
        reply = Reply(records.unpack(socket.recv()), socket.recv(copy=False).buffer)
        code = reply.header.get("code")
        self._failure = zmq.EVENT_HANDSHAKE_FAILED_AUTH if code == "key" else 0
        return None if code in _WORTH_RETRYING else reply

    def _connect(self) -> bool:
        if isinstance(self.daemon, Folders) and not self._find(self.daemon):
            return False
        socket: zmq.SyncSocket = zmq.Context.instance().socket(zmq.DEALER)
        # `request` reconnects, with a new socket. ZeroMQ's own attempts would fill the monitor of
        # an idle connection within minutes, and then every socket of the process would stand still.
        socket.set(zmq.RECONNECT_IVL, _RECONNECT_MS)
        # The monitor tells at once of a hub that is dead or absent, where a timeout would be slow.
        self._sockets += [socket, socket.get_monitor_socket(_FAILURES)]
        self._poller = zmq.Poller()
        for each in self._sockets:
            each.set(zmq.LINGER, 0)
            self._poller.register(each, zmq.POLLIN)
        if isinstance(self.daemon, Remote):
            self.daemon.dial(socket)
            self._compared = -math.inf
        else:
            socket.connect(protocol.endpoint("127.0.0.1", self.address.port))
        return True

    def _find(self, folders: Folders) -> bool:
        try:
            self.address = Address.load(folders.address)
        except FileNotFoundError:
            return False
        except PermissionError:
            raise BenchsideError(
                f"You may not read {folders.address}, which holds the daemon's secret. "
                "Run as its user, or name a group of yours under [hub] in its configuration."
            ) from None
        self.clock = Clock(self.address.anchor_ns)
        return True

    def _absence(self) -> str:
        if isinstance(self.daemon, Remote):
            return self.daemon.absence(self._failure)
        return f"No daemon is recording to {self.daemon.runs}. Start one with `benchside serve`."


def _close(sockets: list[zmq.SyncSocket]) -> None:
    if sockets:
        sockets[0].disable_monitor()
    while sockets:
        sockets.pop().close()
