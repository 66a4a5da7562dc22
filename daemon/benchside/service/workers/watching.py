"""Following the hub's runs."""

from collections.abc import Iterator
from typing import Any

from benchside.client.connection import Connection

POLL_S = 10


def unsealed_runs(hub: Connection) -> Iterator[list[Any]]:
    """Lists of (number, state, recovered): at each change, and otherwise every few seconds."""
    known: Any = None
    while True:
        known = hub.request("runs", known=known, wait_s=POLL_S).header.get("runs", known)
        yield known
