"""What all clients together may ask of the hub's memory. ZeroMQ bounds only each one's messages."""

import contextlib
import struct
import sys
import time

import zmq

from benchside.hub.protocol import Refused
from benchside.journal.records import MAX_RECORD_BYTES, Buffer

MAX_CLIENTS = 512
MAX_HEADER_BYTES = 4 * 2**20
MAX_MESSAGE_BYTES = MAX_RECORD_BYTES + 2**26
INCOMING_BYTES = 512 * 2**20
OUTGOING_BYTES = 256 * 2**20
SMALL_REPLY_BYTES = 128 * 2**10
STUCK_S = 30  # A client that takes nothing for so long is disconnected, and may connect again.
TURN_S = 10


class Census:
    """Counts the connections to a socket."""

    def __init__(self, socket: zmq.Socket[bytes]) -> None:
        self._monitor = socket.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
        self._count = 0
        if sys.platform != "win32":  # The usual 1,024 files would leave none for the journal.
            import resource

            usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            wanted = 2**16 if most == resource.RLIM_INFINITY else most
            with contextlib.suppress(ValueError):  # macOS allows less than it says.
                resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, wanted), most))

    def count(self) -> int:
        while self._monitor.poll(0):
            event = struct.unpack_from("H", self._monitor.recv_multipart()[0])[0]
            self._count += 1 if event == zmq.EVENT_ACCEPTED else -1
        return self._count

    def admit(self) -> None:
        """For a script that begins to publish or subscribe. Commands are never turned away."""
        if self.count() > MAX_CLIENTS:
            raise Refused(
                f"The daemon takes no publisher or subscriber while it has over {MAX_CLIENTS} "
                "connections. Does a script open them in a loop, and not close them?"
            )


class Incoming:
    """A client asks for its turn before it sends a large message."""

    def __init__(self) -> None:
        self.turns: dict[bytes, tuple[int, float]] = {}  # By client: its bytes, and until when.

    def admit(self, peer: bytes, size: int) -> bool:
        if size > MAX_MESSAGE_BYTES:
            raise Refused(f"A message of {size / 1e6:,.0f} MB is over the limit of 1 GB.")
        now = time.perf_counter()
        self.turns = {other: turn for other, turn in self.turns.items() if turn[1] > now}
        taken = sum(turn[0] for turn in self.turns.values())
        if taken and taken + size > INCOMING_BYTES:
            return False
        self.turns[peer] = size, now + TURN_S
        return True


class Outgoing:
    """The large replies that ZeroMQ still holds, because their clients have not read them yet."""

    def __init__(self) -> None:
        self._unsent: list[tuple[bytes, int, zmq.MessageTracker]] = []

    def track(self, peer: bytes, data: Buffer) -> zmq.Frame:
        frame = zmq.Frame(data, track=True, copy=False)
        assert frame.tracker
        self._forget_sent()
        self._unsent.append((peer, len(data), frame.tracker))
        return frame

    def room(self, peer: bytes) -> int:
        """There is always room for a small reply, and for one large one of any size."""
        self._forget_sent()
        if not self._unsent:
            return sys.maxsize
        if any(other == peer for other, _, _ in self._unsent):
            return SMALL_REPLY_BYTES
        return max(OUTGOING_BYTES - sum(size for _, size, _ in self._unsent), SMALL_REPLY_BYTES)

    def _forget_sent(self) -> None:
        self._unsent = [reply for reply in self._unsent if not reply[2].done]
