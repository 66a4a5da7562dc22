"""One connection to the hub, which outlasts the hub's restarts."""

import math
import time
import weakref
from typing import Any

import zmq

from benchside.hub import protocol
from benchside.hub.protocol import Address, Refused, Reply
from benchside.journal import records
from benchside.journal.folders import Folders
from benchside.streams import BenchsideError

PATIENCE_S = 30.0
RETRY_S = 0.05
REPLY_S = 10.0


class NoDaemon(BenchsideError):
    """No hub answered in time."""


class Connection:
    """For one thread at a time. It keeps trying for `patience_s` to reach the hub."""

    def __init__(self, folders: Folders, patience_s: float = math.inf) -> None:
        self.folders = folders
        self.patience_s = patience_s
        self.address = Address(0, "", 0)
        self._sockets: list[zmq.SyncSocket] = []
        self._poller = zmq.Poller()
        weakref.finalize(self, _close, self._sockets).atexit = False

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request(self, op: str, data: records.Buffer = b"", /, **fields: Any) -> Reply:
        """With `wait_s`, the hub waits so long for an answer before it sends an empty reply."""
        wait_s = fields.get("wait_s", 0)
        deadline = time.perf_counter() + wait_s + self.patience_s
        while True:
            try:
                reply = self._exchange({"op": op, **fields}, data, wait_s)
            except BaseException:
                self.close()  # Or the late reply would be taken for that of the next request.
                raise
            # A wrong secret means that another daemon has the port since this one's hub died.
            if reply is not None and reply.header.get("code") != "secret":
                break
            self.close()
            if time.perf_counter() >= deadline:
                raise NoDaemon(
                    f"No daemon is recording to {self.folders.runs}. "
                    "Start one with `benchside serve`."
                )
            time.sleep(RETRY_S)
        if "error" in reply.header:
            raise Refused(reply.header["error"], reply.header["code"])
        return reply

    def close(self) -> None:
        _close(self._sockets)

    def _exchange(
        self, header: dict[str, Any], data: records.Buffer, wait_s: float
    ) -> Reply | None:
        if not self._sockets and not self._connect():
            return None
        socket = self._sockets[0]
        header |= {"version": protocol.VERSION, "secret": self.address.secret}
        socket.send(records.pack(header), zmq.SNDMORE)
        socket.send(data, copy=False)
        ready = self._poller.poll(round(1000 * (wait_s + REPLY_S)))
        if not any(readable is socket for readable, _ in ready):
            return None
        return Reply(records.unpack(socket.recv()), socket.recv(copy=False).buffer)

    def _connect(self) -> bool:
        try:
            self.address = Address.load(self.folders.address)
        except FileNotFoundError:
            return False
        except PermissionError:
            raise BenchsideError(
                f"You may not read {self.folders.address}, which holds the daemon's secret. "
                "Run as its user, or name a group of yours under [hub] in its configuration."
            ) from None
        socket: zmq.SyncSocket = zmq.Context.instance().socket(zmq.DEALER)
        # The monitor tells at once of a hub that is dead or absent, where a timeout would be slow.
        monitor = socket.get_monitor_socket(zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED)
        self._sockets += [socket, monitor]
        self._poller = zmq.Poller()
        for each in self._sockets:
            each.set(zmq.LINGER, 0)
            self._poller.register(each, zmq.POLLIN)
        socket.connect(f"tcp://127.0.0.1:{self.address.port}")
        return True


def _close(sockets: list[zmq.SyncSocket]) -> None:
    if sockets:
        sockets[0].disable_monitor()
    while sockets:
        sockets.pop().close()
