"""The cable: a pseudo-terminal, or a TCP socket where there is none. Nothing here blocks."""

import os
import socket
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from benchside.streams import BenchsideError
from benchside.streams.files import refuse_existing


class Link(ABC):
    port: str
    """What the driver's `port` should be."""

    @abstractmethod
    def plug_in(self) -> None: ...

    @abstractmethod
    def unplug(self) -> None: ...

    @abstractmethod
    def read(self) -> bytes | None:
        """What the computer has sent, or None while it does not have the port open."""

    @abstractmethod
    def write(self, data: bytes) -> int:
        """Returns how many bytes there was room for."""

    def baud_is_right(self) -> bool:
        return True


class SocketLink(Link):
    """With the port number 0, takes a free one."""

    def __init__(self, url: str = "socket://127.0.0.1:0") -> None:
        self.port = url
        self._client: socket.socket | None = None

    def plug_in(self) -> None:
        parts = urlsplit(self.port)
        try:
            self._server = socket.create_server((parts.hostname or "127.0.0.1", parts.port or 0))
        except (OSError, ValueError) as error:
            raise BenchsideError(f"Cannot listen at {self.port}: {error}.") from None
        self._server.setblocking(False)
        self.port = "socket://{}:{}".format(*self._server.getsockname())

    def unplug(self) -> None:
        self._server.close()
        self._hang_up()

    def read(self) -> bytes | None:
        try:
            if not self._client:
                self._client = self._server.accept()[0]
                self._client.setblocking(False)
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            if data := self._client.recv(4096):
                return data
        except BlockingIOError:
            return b"" if self._client else None
        except ConnectionError:
            pass
        self._hang_up()
        return None

    def write(self, data: bytes) -> int:
        with suppress(BlockingIOError, ConnectionError):
            return self._client.send(data) if self._client else 0
        return 0

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


if sys.platform != "win32":
    import termios
    import tty

    class PtyLink(Link):
        """`path` is a symbolic link to the terminal, so the port keeps its name when replugged."""

        def __init__(self, path: Path) -> None:
            self._path = path.absolute()
            self.port = str(self._path)

        def plug_in(self) -> None:
            if self._path.is_symlink() and not self._path.exists():
                self._path.unlink()  # Left by a simulator that was killed.
            refuse_existing(self._path)
            self._master, terminal = os.openpty()
            tty.setraw(terminal)
            name = os.ttyname(terminal)
            os.close(terminal)
            os.set_blocking(self._master, False)
            self._path.symlink_to(name)

        def unplug(self) -> None:
            self._path.unlink(missing_ok=True)
            os.close(self._master)

        def read(self) -> bytes | None:
            try:
                return os.read(self._master, 4096) or None
            except BlockingIOError:
                return b""
            except OSError:
                return None

        def write(self, data: bytes) -> int:
            with suppress(OSError):
                return os.write(self._master, data)
            return 0

        def baud_is_right(self) -> bool:
            return bool(termios.tcgetattr(self._master)[4] == termios.B115200)


def link_for(port: str) -> Link:
    if port.startswith("socket://"):
        return SocketLink(port)
    if sys.platform != "win32":
        return PtyLink(Path(port))
    raise BenchsideError("Windows has no pseudo-terminals. Use socket://127.0.0.1:PORT.")
