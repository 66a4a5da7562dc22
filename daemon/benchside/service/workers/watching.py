"""Following the hub's runs."""

import contextlib
from collections.abc import Iterator
from typing import Any

from benchside.client.connection import Connection
from benchside.hub.protocol import Refused
from benchside.journal.records import DamagedRecord

POLL_S = 2


def unsealed_runs(hub: Connection) -> Iterator[list[Any]]:
    """Lists of (number, state, recovered): at each change, and otherwise every few seconds."""
    known: Any = None
    while True:
        known = hub.request("runs", known=known, wait_s=POLL_S).header.get("runs", known)
        yield known


@contextlib.contextmanager
def reporting_damage(hub: Connection, run: int) -> Iterator[None]:
    """Has the hub repair a journal that turns out to be damaged. The run is then recovered."""
    try:
        yield
    except DamagedRecord:
        with contextlib.suppress(Refused):
            hub.request("damaged", run=run)
