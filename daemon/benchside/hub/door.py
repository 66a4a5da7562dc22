"""The one socket that other machines can reach. It speaks CURVE, and only to listed keys."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import zmq
from zmq.utils import z85

from benchside.hub import protocol
from benchside.hub.keys import Guest, Keys
from benchside.hub.protocol import Header, Refused, Reply
from benchside.journal import records
from benchside.journal.plan import NetworkSettings
from benchside.streams import BenchsideError
from benchside.streams.errors import explain

log = logging.getLogger(__name__)

REREAD_S = 0.5
MOST_AT_ONCE = 128  # Each waiting subscriber has a thread, with a connection to the hub.
MOST_STRANGERS_LOGGED = 100


class Door:
    """`answer` is called in other threads. `clock` gives the reply to the request of that name."""

    def __init__(
        self,
        settings: NetworkSettings,
        answer: Callable[[Guest, Header, records.Buffer], Reply],
        clock: Callable[[], Header],
    ) -> None:
        self._answer, self._clock = answer, clock
        self._keys = Keys(settings.keys)
        self._keys.create()
        self._guests = _GuestList(self._keys)
        self._asking: set[bytes] = set()
        self._pool = ThreadPoolExecutor(MOST_AT_ONCE)
        self._context = zmq.Context()  # Of its own, since a context has one authenticator.
        self._context.setsockopt(zmq.LINGER, 0)
        self._authenticator = self._socket(zmq.REP)
        self._authenticator.bind("inproc://zeromq.zap.01")
        self._replies = self._socket(zmq.PULL)
        self._replies.bind("inproc://replies")
        self._outbox, self._outbox_lock = self._socket(zmq.PUSH), threading.Lock()
        self._outbox.connect("inproc://replies")
        self._front = self._listen(settings)

    def serve(self, stop: threading.Event) -> None:
        steps = {
            self._authenticator: self._authenticate,
            self._front: self._receive,
            self._replies: self._pass_on,
        }
        poller = zmq.Poller()
        for socket in steps:
            poller.register(socket, zmq.POLLIN)
        while not stop.is_set():
            for socket, _ in poller.poll(1000):
                steps[socket]()

    def _socket(self, kind: int) -> zmq.SyncSocket:
        return self._context.socket(kind)

    def _listen(self, settings: NetworkSettings) -> zmq.SyncSocket:
        front = self._socket(zmq.ROUTER)
        front.set(zmq.CURVE_SERVER, 1)
        front.set(zmq.CURVE_SECRETKEY, self._keys.pair()[1])
        # Or libzmq would let any key in, should it ever find no authenticator.
        front.set(zmq.ZAP_DOMAIN, b"benchside")
        front.set(zmq.ZAP_ENFORCE_DOMAIN, 1)
        front.set(zmq.HANDSHAKE_IVL, 10_000)
        front.set(zmq.MAXMSGSIZE, protocol.MAX_REMOTE_BYTES + 2**10)
        front.set(zmq.TCP_KEEPALIVE, 1)  # To be rid of connections whose link was cut.
        front.set(zmq.IPV6, ":" in settings.host)
        front.set_hwm(4)
        try:
            front.bind(protocol.endpoint(settings.host, settings.port))
        except zmq.ZMQError as error:
            where = f"Port {settings.port} of {settings.host}"
            raise BenchsideError(f"{where} cannot be used: {error}.") from None
        return front

    def _authenticate(self) -> None:
        """ZeroMQ's RFC 27. Each later message of the connection bears the key as its User-Id."""
        version, request, _, address, _, _, key = self._authenticator.recv_multipart()
        status = b"200" if self._guests.admit(key.hex(), address.decode()) else b"400"
        self._authenticator.send_multipart([version, request, status, b"", z85.encode(key), b""])

    def _receive(self) -> None:
        peer, first, *rest = self._front.recv_multipart(copy=False)
        key = z85.decode(str(first.get("User-Id"))).hex()
        try:
            if not (guest := self._guests.get(key)):
                raise Refused("This key has been taken off the list.", "key")
            header = records.unpack(first.buffer)
            if header["version"] != protocol.VERSION:
                raise Refused(f"This daemon speaks version {protocol.VERSION} of the protocol.")
            if header["op"] == "clock":  # Answered here, where the round trip is shortest.
                self._send(peer.bytes, _frames(Reply(self._clock())))
            elif peer.bytes not in self._asking:
                self._asking.add(peer.bytes)
                data = rest[0].buffer if rest else b""
                self._pool.submit(self._work, peer.bytes, guest, header, data)
        except Exception as error:
            self._send(peer.bytes, _frames(_refusal(error)))

    def _work(self, peer: bytes, guest: Guest, header: Header, data: records.Buffer) -> None:
        try:
            frames = _frames(self._answer(guest, header, data))
        except Exception as error:
            frames = _frames(_refusal(error))
        with self._outbox_lock:
            self._outbox.send_multipart([peer, guest.key.encode(), *frames], copy=False)

    def _pass_on(self) -> None:
        peer, key, *frames = self._replies.recv_multipart(copy=False)
        self._asking.remove(peer.bytes)
        # A subscriber's request may have waited since before its key was taken off the list.
        listed = self._guests.get(key.bytes.decode())
        self._send(peer.bytes, frames if listed else _frames(Reply({})))

    def _send(self, peer: bytes, frames: list[Any]) -> None:
        # A client that has gone, or never reads, must not hold anybody up. It will ask again.
        with contextlib.suppress(zmq.ZMQError):
            self._front.send_multipart([peer, *frames], zmq.NOBLOCK, copy=False)


class _GuestList:
    """The listed keys, as the file had them a moment ago at most."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._by_key: dict[str, Guest] = {}
        self._due = 0.0
        self._problem = ""
        self._strangers: set[str] = set()

    def get(self, key: str) -> Guest | None:
        if time.perf_counter() >= self._due:
            self._due = time.perf_counter() + REREAD_S
            try:
                self._by_key = {guest.key: guest for guest in self._keys.guests().values()}
                self._problem = ""
            except BenchsideError as error:
                if str(error) != self._problem:
                    log.error("%s", error)
                self._by_key, self._problem = {}, str(error)
        return self._by_key.get(key)

    def admit(self, key: str, address: str) -> bool:
        if self.get(key):
            return True
        if key not in self._strangers and len(self._strangers) < MOST_STRANGERS_LOGGED:
            self._strangers.add(key)
            log.warning("%s was turned away, because its key %s is not listed.", address, key)
        return False


def _frames(reply: Reply) -> list[Any]:
    return [records.pack(reply.header), reply.data]


def _refusal(error: Exception) -> Reply:
    return Reply({"error": explain(error), "code": getattr(error, "code", "")})
