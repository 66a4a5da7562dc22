"""The hub's one socket."""

import contextlib
import hmac
import logging
import secrets
import sys
import threading
import time
from typing import Any, NamedTuple

import zmq

from benchside.hub import clients, protocol
from benchside.hub.hub import Hub
from benchside.hub.protocol import Address, Refused, Reply
from benchside.hub.syncing import Syncer
from benchside.journal import records
from benchside.streams import BenchsideError

log = logging.getLogger(__name__)

TICK_S = 1.0
MAX_WAIT_S = 30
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
            self._next_tick = now + TICK_S
            self._readers = {p: t for p, t in self._readers.items() if now - t < LINGER_S}
        due = min(now + most_s, self._next_tick, *(w.until for w in self._waiting.values()))
        if self._socket.poll(max(1, round(1000 * (due - now)))):
            peer, *frames = self._socket.recv_multipart(copy=False)
            self._receive(peer.bytes, [frame.buffer for frame in frames])
        for peer_id, waiting in list(self._waiting.items()):
            self._answer(peer_id, waiting, b"")

    def _bind(self, port: int | None) -> int:
        try:
            self._socket.bind(f"tcp://127.0.0.1:{port or protocol.DEFAULT_PORT}")
        except zmq.ZMQError as error:
            if port:
                raise BenchsideError(f"Port {port} cannot be used: {error.strerror}.") from None
            return self._socket.bind_to_random_port("tcp://127.0.0.1")
        return port or protocol.DEFAULT_PORT

    def _receive(self, peer: bytes, frames: list[memoryview]) -> None:
        try:
            if len(frames[0]) > clients.MAX_HEADER_BYTES:
                raise Refused("A request, apart from its rows, holds at most 4 MB.")
            header = records.unpack(frames[0])
            if not hmac.compare_digest(header["secret"], self.secret):
                raise Refused("The secret is wrong.", "secret")
            if header["version"] != protocol.VERSION:
                raise Refused(
                    f"The daemon speaks version {protocol.VERSION} of the protocol, and this "
                    f"program version {header['version']!r:.20}. Use the same Benchside for both."
                )
            until = time.perf_counter() + min(float(header.get("wait_s", 0)), MAX_WAIT_S)
        except Exception as error:
            self._send(peer, _refusal(error))
        else:
            self._incoming.turns.pop(peer, None)
            self._answer(peer, _Waiting(header, until), frames[1] if len(frames) > 1 else b"")

    def _answer(self, peer: bytes, request: _Waiting, data: records.Buffer) -> None:
        try:
            reply = self._handle(peer, request.header, data)
        except Exception as error:
            reply = _refusal(error)
        if reply is None and time.perf_counter() < request.until:
            self._waiting[peer] = request
        else:
            self._waiting.pop(peer, None)
            self._send(peer, reply or Reply({}))
            if reply and reply.header.get("stopped"):
                self._readers.pop(peer, None)
            elif request.header.get("op") == "read":
                self._readers[peer] = time.perf_counter()

    def _handle(self, peer: bytes, header: dict[str, Any], data: records.Buffer) -> Reply | None:
        match header["op"]:
            case "write":
                pass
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
        frames = [peer, records.pack(reply.header), rows]
        # A client that has gone, or never reads, must not hold anybody up. It will ask again.
        with contextlib.suppress(zmq.ZMQError):
            self._socket.send_multipart(frames, zmq.NOBLOCK, copy=False)


def _refusal(error: Exception) -> Reply:
    if isinstance(error, BenchsideError):
        return Reply({"error": str(error), "code": getattr(error, "code", "")})
    log.debug("A request was malformed", exc_info=error)
    return Reply({"error": f"The request is malformed ({error!r}).", "code": ""})
