"""Who may see the page, who may act on it, and where it is."""

import contextlib
import hmac
import ipaddress
import secrets
import socket
from dataclasses import dataclass
from typing import Literal

from benchside.journal.folders import Folders
from benchside.journal.plan import DashboardSettings
from benchside.streams import BenchsideError
from benchside.streams.files import write_private

DEFAULT_PORT = 5711

Role = Literal["operator", "viewer"]
ROLES: tuple[Role, ...] = ("operator", "viewer")


@dataclass(frozen=True)
class Tokens:
    """Both come from one key that outlives the daemon, so that a wall screen's link does too."""

    key: str

    @classmethod
    def load(cls, folders: Folders) -> "Tokens":
        return cls(folders.dashboard_key.read_text(encoding="ascii"))

    def of(self, role: Role) -> str:
        return hmac.new(self.key.encode(), role.encode(), "sha256").hexdigest()[:40]

    def role(self, token: str) -> Role | None:
        given = token.encode(errors="replace")
        return next((r for r in ROLES if hmac.compare_digest(given, self.of(r).encode())), None)


def bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family)


def listen(settings: DashboardSettings) -> socket.socket:
    host, port = settings.host, settings.port
    if port is None:
        with contextlib.suppress(OSError):
            return bind(host, DEFAULT_PORT)
    try:
        return bind(host, port or 0)
    except OSError as error:
        raise BenchsideError(f"Port {port or 0} of {host} cannot be used: {error}.") from None


def publish(folders: Folders, host: str, port: int) -> None:
    """Leaves what `url` needs where only the daemon's owner and group can read it."""
    exists = folders.dashboard_key.exists()
    key = Tokens.load(folders).key if exists else secrets.token_hex(32)
    write_private(folders.dashboard_key, key)  # Again, in case the group has changed.
    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    address = f"[{name}]" if ":" in name else name
    write_private(folders.dashboard_url, f"http://{address}:{port}/")


def url(folders: Folders, role: Role | None) -> str:
    """A running daemon's page, with the secret for `role` if there is one."""
    base = folders.dashboard_url.read_text(encoding="utf-8")
    return f"{base}?token={Tokens.load(folders).of(role)}" if role else base


def is_own_host(name: str, settings: DashboardSettings) -> bool:
    """Refusing other names keeps a web site from pointing its own name at this machine."""
    name, is_local = name.lower(), _is_loopback(settings.host)
    known = [*settings.names, settings.host, *([] if is_local else [socket.gethostname()])]
    return _is_loopback(name) or name in map(str.lower, known) or (not is_local and _is_ip(name))


def _is_ip(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _is_loopback(name: str) -> bool:
    return name == "localhost" or (_is_ip(name) and ipaddress.ip_address(name).is_loopback)
