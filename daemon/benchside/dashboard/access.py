"""Who may see the page, who may act on it, and where it is."""

import hmac
import ipaddress
import json
import secrets
import socket
import time
from dataclasses import dataclass
from typing import Literal

from benchside.journal.folders import Folders
from benchside.journal.plan import DashboardSettings
from benchside.streams.files import write_private

Role = Literal["operator", "viewer"]
ROLES: tuple[Role, ...] = ("operator", "viewer")


@dataclass(frozen=True)
class Tokens:
    """Both come from one key that outlives the daemon, so that a wall screen's link does too."""

    key: str

    @classmethod
    def load(cls, folders: Folders) -> "Tokens":
        return cls(folders.dashboard_key.read_text(encoding="ascii"))

    @classmethod
    def load_or_create(cls, folders: Folders) -> "Tokens":
        exists = folders.dashboard_key.exists()
        tokens = cls.load(folders) if exists else cls(secrets.token_hex(32))
        write_private(folders.dashboard_key, tokens.key)  # Again, in case the group has changed.
        return tokens

    def of(self, role: Role) -> str:
        return hmac.new(self.key.encode(), role.encode(), "sha256").hexdigest()[:40]

    def role(self, token: str) -> Role | None:
        given = token.encode(errors="replace")
        return next((r for r in ROLES if hmac.compare_digest(given, self.of(r).encode())), None)


def save_address(folders: Folders, host: str, port: int) -> None:
    write_private(folders.dashboard, json.dumps({"host": host, "port": port}))


def saved_port(folders: Folders) -> int | None:
    return (
        json.loads(folders.dashboard.read_bytes())["port"] if folders.dashboard.exists() else None
    )


def await_url(folders: Folders, role: Role | None, seconds: float) -> str:
    """The page's address, with the secret for `role` if there is one. Empty if it is not up."""
    deadline = time.perf_counter() + seconds
    while not folders.dashboard.exists():
        if time.perf_counter() > deadline:
            return ""
        time.sleep(0.05)
    saved = json.loads(folders.dashboard.read_bytes())
    host = socket.gethostname() if saved["host"] in ("0.0.0.0", "::") else saved["host"]
    base = f"http://{f'[{host}]' if ':' in host else host}:{saved['port']}/"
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
