"""What the hub and its clients agree on.

A request is a msgpack header with `version`, `secret` and `op`, then a frame of journal records if
it has any. A reply has the same two parts. A client has one request outstanding, and repeats it on
a new connection if no reply comes, so every request is safe to repeat. See docs/protocol.md.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from benchside.journal.records import Buffer
from benchside.streams import BenchsideError
from benchside.streams.files import patiently, write_private

VERSION = 1
DEFAULT_PORT = 5710
HEARTBEAT_S = 0.5
TAKEOVER_S = 2.0
"""A script's stream may be taken by another once its writer has been silent for this long."""
LARGE_BYTES = 16 * 2**20
"""A larger message waits for its turn, so that all clients' together have a bound."""
MAX_REMOTE_BYTES = 128 * 2**20
"""Of one frame from another machine. A stranger can send so much before it has shown a key."""

Header = dict[str, Any]


class Reply(NamedTuple):
    header: Header
    data: Buffer = b""


class Refused(BenchsideError):
    """The hub will not do what was asked. `code` says why to a program, such as "taken"."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class Position(NamedTuple):
    """How far a mirror has copied a stream, in terms that hold for a journal and for its file."""

    run: int
    run_id: str
    segment: int = 0
    row: int = 0  # In that segment.
    rows: int = 0  # In that run.
    events: int = 0
    missing_rows: int = 0  # Since the last rows that were copied.
    done: bool = False  # With that run.


@dataclass(frozen=True)
class Address:
    """All that a client needs in order to connect. Only those who can read its file may."""

    port: int
    secret: str
    anchor_ns: int

    @classmethod
    def load(cls, path: Path) -> "Address":
        stored = json.loads(patiently(path.read_bytes))  # A later release may say more.
        return cls(stored["port"], stored["secret"], stored["anchor_ns"])

    def save(self, path: Path) -> None:
        write_private(path, json.dumps(asdict(self)))


def endpoint(host: str, port: int) -> str:
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"
