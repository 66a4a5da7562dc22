"""The hub's one socket."""

import contextlib
import hmac
import logging
import math
import secrets
import sys
import threading
import time
from typing import Any, NamedTuple

import zmq

from benchside.hub import clients, protocol
from benchside.hub.ahead import LEAST_BYTES, WritingAhead
from benchside.hub.hub import Hub
from benchside.hub.protocol import Address, Refused, Reply
from benchside.hub.syncing import Syncer
from benchside.journal import records
from benchside.streams import BenchsideError
from benchside.streams.memory import return_freed_memory

log = logging.getLogger(__name__)

TICK_S = 1.0
MAX_WAIT_S = 30
_MORE = zmq.NOBLOCK | zmq.SNDMORE
LINGER_S = 2.0  # How long a stopping hub waits for subscribers to read the last rows.


class _Waiting(NamedTuple):
    header: dict[str, Any]
    until: float


class Server:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.secret = secrets.token_urlsafe(32)
        self._waiting: dict[bytes, _Waiting] = {}
        self._readers: dict[bytes, float] = {}  # When each was last answered.
        self._next_tick = time.perf_counter()
        self._trim_at = math.inf  # Soon after the last large message.
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.ROUTER)
        self._socket.set(zmq.LINGER, 0)
        self._socket.set(zmq.ROUTER_MANDATORY, 1)
        self._socket.set(zmq.MAXMSGSIZE, clients.MAX_MESSAGE_BYTES)
        if sys.platform == "linux":  # Elsewhere it is not about a peer that has stopped reading.
            self._socket.set(zmq.TCP_MAXRT, 1000 * clients.STUCK_S)
        self._socket.set(zmq.BACKLOG, clients.MAX_CLIENTS)
        # These count messages, not bytes. A client that keeps to the protocol has one outstanding.
        self._socket.set_hwm(4)
        self._census = clients.Census(self._socket)
        self._incoming, self._outgoing = clients.Incoming(), clients.Outgoing()
        self._ahead, self._poller = WritingAhead(hub), zmq.Poller()
        for source in self._socket, self._ahead.bell:
            self._poller.register(source, zmq.POLLIN)
        address = Address(self._bind(hub.runs.plan.hub.port), self.secret, hub.clock.anchor_ns)
        address.save(hub.runs.folders.address)

    def serve(self, stop: threading.Event) -> None:
        runs, syncer = self.hub.runs, Syncer(self.hub)
        threading.Thread(target=syncer.run, args=(stop,), daemon=True).start()
        while not stop.is_set():
            self._turn(TICK_S if runs.live else 0.02)
        deadline = time.perf_counter() + LINGER_S
        while self._readers and time.perf_counter() < deadline:
            self._turn(0.02)
        syncer.sync()
        for error in self.hub.disk.failed_syncs[:1]:
            log.error("The journal is not safe from a power cut: %s", error)
        if not runs.is_gone:
            runs.retire(at_once=True)
            runs.delete_spent()

    def _turn(self, most_s: float) -> None:
        """Takes at most one request, then answers those that were waiting for what it brought."""
        now = time.perf_counter()
        if now >= self._next_tick:
            self.hub.tick(due_after_s=TICK_S)
            self._census.count()
            if now > self._trim_at:
                self._trim_at = math.inf
                return_freed_memory()
            self._next_tick = now + TICK_S
            self._readers = {p: t for p, t in self._readers.items() if now - t < LINGER_S}
        due = min(now + most_s, self._next_tick, *(w.until for w in self._waiting.values()))
        ready = dict(self._poller.poll(max(1, round(1000 * (due - now)))))
        if self._ahead.bell.fileno() in ready:
            self._finish_writing()
        if self._socket in ready:
            self._receive()
        for peer, waiting in list(self._waiting.items()):
            self._answer(peer, waiting, b"")

    def _bind(self, port: int | None) -> int:
        try:
            self._socket.bind(f"tcp://127.0.0.1:{port or protocol.DEFAULT_PORT}")
        except zmq.ZMQError as error:
            if port:
                raise BenchsideError(f"Port {port} cannot be used: {error.strerror}.") from None
            return self._socket.bind_to_random_port("tcp://127.0.0.1")
        return port or protocol.DEFAULT_PORT

    def _receive(self) -> None:
        peer, frames = self._socket.recv(), [self._socket.recv(copy=False)]
        while frames[-1].more:
            frames.append(self._socket.recv(copy=False))
        data = frames[1].buffer if len(frames) > 1 else b""
        if len(data) > LEAST_BYTES:
            self._trim_at = time.perf_counter() + TICK_S
        while self._ahead.has(peer):  # A client's requests keep their order.
            self._finish_writing()
        try:
            if len(frames[0]) > clients.MAX_HEADER_BYTES:
                raise Refused("A request, apart from its rows, holds at most 4 MB.")
            header = records.unpack(frames[0].buffer)
            if not hmac.compare_digest(header["secret"], self.secret):
                raise Refused("The secret is wrong.", "secret")
            if header["version"] != protocol.VERSION:
                raise Refused(
                    f"The daemon speaks version {protocol.VERSION} of the protocol, and this "
                    f"program version {header['version']!r:.20}. Use the same Benchside for both."
                )
            until = time.perf_counter() + min(float(header.get("wait_s", 0)), MAX_WAIT_S)
            if header["op"] == "write" and self._ahead.begin(peer, header, data):
                return
        except Exception as error:
            self._send(peer, _refusal(error))
        else:
            self._incoming.turns.pop(peer, None)
            self._answer(peer, _Waiting(header, until), data)

    def _finish_writing(self) -> None:
        begun = self._ahead.finished()
        self._incoming.turns.pop(begun.peer, None)
        self._answer(begun.peer, _Waiting(begun.header, 0), begun.data)
        with contextlib.suppress(OSError):  # The next append tries again, and reports it.
            begun.log.settle()

    def _answer(self, peer: bytes, request: _Waiting, data: records.Buffer) -> None:
        try:
            reply = self._handle(peer, request.header, data)
        except Exception as error:
            reply = _refusal(error)
        if reply is None and time.perf_counter() < request.until:
            self._waiting[peer] = request
        else:
            self._waiting.pop(peer, None)
            if data:
                self._answer_subscribers()  # They are in more of a hurry than the writer.
            self._send(peer, reply or Reply({}))
            if reply and reply.header.get("stopped"):
                self._readers.pop(peer, None)
            elif request.header.get("op") == "read":
                self._readers[peer] = time.perf_counter()

    def _answer_subscribers(self) -> None:
        for peer, waiting in list(self._waiting.items()):
            if waiting.header["op"] == "read":
                self._answer(peer, waiting, b"")

    def _handle(self, peer: bytes, header: dict[str, Any], data: records.Buffer) -> Reply | None:
        match header["op"]:
            case "read":
                self.hub.reply_room = self._outgoing.room(peer)
            case "turn":
                is_due = self._incoming.admit(peer, header["bytes"])
                return Reply({"turn": True}) if is_due else None
            case "position" | "lease" if "run" not in header and not header.get("supervised"):
                self._census.admit()
        return self.hub.handle(header, data)

    def _send(self, peer: bytes, reply: Reply) -> None:
        rows: records.Buffer | zmq.Frame = reply.data
        if len(rows) > clients.SMALL_REPLY_BYTES:
            rows = self._outgoing.track(peer, reply.data)
        header = records.pack(reply.header)
        # A client that has gone, or never reads, must not hold anybody up. It will ask again.
        with contextlib.suppress(zmq.ZMQError):
            self._socket.send(peer, _MORE)
            self._socket.send(header, _MORE)
            self._socket.send(rows, zmq.NOBLOCK, copy=False)


def _refusal(error: Exception) -> Reply:
    if isinstance(error, BenchsideError):
        return Reply({"error": str(error), "code": getattr(error, "code", "")})
    log.debug("A request was malformed", exc_info=error)
    return Reply({"error": f"The request is malformed ({error!r}).", "code": ""})
