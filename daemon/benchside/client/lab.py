"""A running daemon, as a script sees it."""

import contextlib
import itertools
import secrets
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from benchside.client.connection import PATIENCE_S, Connection, Daemon
from benchside.client.publisher import Publisher
from benchside.client.remote import Remote
from benchside.client.subscription import Subscription
from benchside.journal import records
from benchside.journal.folders import KEYS_FOLDER, Folders
from benchside.journal.locate import DEFAULT_CONFIGURATION, folders_of
from benchside.journal.plan import NETWORK_PORT
from benchside.streams import BenchsideError, Column, Constant, Layout, Segment
from benchside.streams.clock import ticks_ns
from benchside.streams.validation import checked


def connect(
    configuration: str | Path = DEFAULT_CONFIGURATION,
    timeout_s: float = 5,
    *,
    host: str | None = None,
    key: str = "",
    port: int = NETWORK_PORT,
    keys: str | Path = KEYS_FOLDER,
) -> "Lab":
    """Connects to the daemon that serves `configuration`, waiting `timeout_s` for it to be up.

    Given a `host`, it connects instead to the daemon there, whose public key is `key`, with this
    machine's own from the folder `keys`.
    """
    if host is None:
        return Lab(folders_of(Path(configuration)), timeout_s)
    given = {"host": host, "key": key, "port": port, "keys": keys}
    return Lab(checked(Remote, "connect:", given), timeout_s)


class Lab:
    """For one thread. Closing it flushes and closes its publishers and subscriptions."""

    def __init__(self, daemon: Daemon, timeout_s: float = 5) -> None:
        self.daemon = daemon
        self.connection = Connection(daemon, timeout_s)
        self.connection.request("clock")
        self.connection.patience_s = PATIENCE_S
        self._children: weakref.WeakSet[Publisher | Subscription] = weakref.WeakSet()
        self._writer = secrets.randbits(63) + 1
        self._count = itertools.count(1)

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def folders(self) -> Folders:
        if isinstance(self.daemon, Remote):
            raise BenchsideError(f"That can be done only on {self.daemon.host} itself.")
        return self.daemon

    def publish(
        self,
        stream: str,
        fields: Mapping[str, Column | str | tuple[Any, ...]],
        *,
        constants: Mapping[str, Any] | None = None,
        attributes: Mapping[str, Any] | None = None,
        continuous: bool = True,
    ) -> Publisher:
        """Opens a segment of `stream`.

        A field is a dtype, or (dtype, shape, unit, axes) cut short anywhere. A segment that is not
        `continuous`, such as a map, is never split between runs.
        """
        if not isinstance(fields, Mapping):
            raise BenchsideError('Give each field with its type, as in {"volts": "float32"}.')
        if "time" in (constants or {}):
            raise BenchsideError('Each row has a "time", so a constant needs another name.')
        layout = Layout(
            {name: _column(given) for name, given in fields.items()},
            {
                n: c if isinstance(c, Constant) else Constant(c)
                for n, c in (constants or {}).items()
            },
            attributes or {},
            continuous=continuous,
        )
        self._children.add(publisher := Publisher(self.daemon, stream, layout))
        return publisher

    def subscribe(
        self, stream: str, start: Literal["now", "run"] = "now", *, timeout_s: float | None = None
    ) -> Subscription:
        """The blocks of `stream` from this call on, or from the start of the present run."""
        self._children.add(subscription := Subscription(self.daemon, stream, start, timeout_s))
        return subscription

    def draft(self, stream: str) -> Segment | None:
        """A stage's provisional result for the rows so far, if it has one."""
        data = self.connection.request("draft", stream=stream).data
        return records.decode_segment(data) if data else None

    def status(self) -> dict[str, Any]:
        return self.connection.request("status").header

    def new_run(self, name: str = "", /, **metadata: str) -> None:
        """Ends the run and begins another. Usual metadata: operator, project, sample, notes."""
        request = secrets.randbits(63) + 1
        self.connection.request("new_run", name=name, metadata=metadata, request=request)

    def mark(self, label: str) -> None:
        """Adds a row to the stream `marks`, at the present time."""
        mark = {"label": label, "writer": self._writer, "sequence": next(self._count)}
        if isinstance(self.daemon, Remote):  # Its time must not depend on how long it travels.
            called_ns = ticks_ns()
            self.connection.request("clock")
            mark["time_ns"] = called_ns + self.connection.clock.anchor_ns
        self.connection.request("mark", **mark)

    def decide(self, stream: str, row_time: int, value: str, run: int | None = None) -> None:
        """Has the last word on the row of `stream` whose time is `row_time`.

        `value` is "accept" or "reject" for a trial, or a label for an image; "" takes a decision
        back. Given the number of the `run` that the row is in, it is refused if that has ended.
        """
        row = {"stream": stream, "row_time": int(row_time), "value": value, "run": run}
        self.connection.request("decide", writer=self._writer, sequence=next(self._count), **row)

    def pause(self) -> None:
        """Until `resume`, files wait in their folders and live rows are not recorded."""
        self.connection.request("pause", paused=True)

    def resume(self) -> None:
        self.connection.request("pause", paused=False)

    def close(self) -> None:
        with self.connection, contextlib.ExitStack() as closing:
            for child in list(self._children):
                closing.callback(child.close)


def _column(given: Column | str | tuple[Any, ...]) -> Column:
    if isinstance(given, Column):
        return given
    return Column(*given) if isinstance(given, tuple) else Column(given)
