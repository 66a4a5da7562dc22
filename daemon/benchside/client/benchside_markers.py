"""Sends markers from a stimulus program to Benchside, which records them in the stream `marks`.

Keep this file beside your experiment. It needs Python 3.8 or later, pyzmq and msgpack, all of which
PsychoPy brings, and a `benchside serve` on the same computer.

    from psychopy import core
    from benchside_markers import Markers

    markers = Markers("C:/lab/runs", clock=core.monotonicClock.getTime)
    ...
    flipped = window.flip()
    markers.send("step", flipped)
"""

from __future__ import annotations

import atexit
import json
import math
import secrets
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgpack
import zmq

PROTOCOL_VERSION = 1
LONGEST_LABEL = 10_000
ROUND_TRIPS = 20
REPLY_MS = 1000
RETRY_S = 0.1
OLDEST_S, FURTHEST_AHEAD_S = 10.0, 1.0


def _ticks_ns() -> int:
    """Like the daemon's clock, this goes on while the computer sleeps."""
    if sys.platform == "win32":
        return time.perf_counter_ns()
    return time.clock_gettime_ns(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC_RAW))


class Markers:
    """`runs` is the daemon's recording folder. `clock` gives the seconds that `send` is told.

    Waits up to `timeout_s` for the daemon, so that an experiment cannot begin unrecorded. After
    that nothing waits: a thread delivers each marker once, in order, through any restart.
    """

    def __init__(
        self,
        runs: str | Path = "runs",
        clock: Callable[[], float] = time.perf_counter,
        timeout_s: float = 10.0,
    ) -> None:
        self._hub = _Hub(Path(runs).expanduser().absolute())
        self._clock, self._timeout_s = clock, timeout_s
        self._unsent: deque[tuple[str, int]] = deque()
        self._changed = threading.Condition()
        self._closed = False
        deadline = time.perf_counter() + timeout_s
        while not self._hub.connect():
            if time.perf_counter() > deadline:
                raise ConnectionError(self._hub.problem)
            time.sleep(RETRY_S)
        self._thread = threading.Thread(target=self._deliver, name="markers", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def __enter__(self) -> Markers:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, label: object, at: float | None = None) -> None:
        """Marks the moment `at` on `clock`, such as that of a screen flip, or else the present."""
        age_s = 0.0 if at is None else self._clock() - at
        time_ns = _ticks_ns() - age_s * 1e9
        if not -FURTHEST_AHEAD_S < age_s < OLDEST_S:
            raise ValueError(
                f"The marker's time is {at}, but the clock reads {self._clock():.3f}. "
                "Give Markers the `clock` that the time comes from."
            )
        if self._closed:
            raise ValueError("These Markers have been closed.")
        if len(str(label).encode()) > LONGEST_LABEL:
            raise ValueError(f"A label can have at most {LONGEST_LABEL} bytes.")
        with self._changed:
            self._unsent.append((str(label), round(time_ns)))
            self._changed.notify_all()

    def close(self) -> None:
        """Waits for delivery, and prints any markers that it has to give up. Runs at exit too."""
        atexit.unregister(self.close)
        with self._changed:
            self._changed.wait_for(lambda: not self._unsent, self._timeout_s)
            self._closed = True
            self._changed.notify_all()
        self._thread.join()
        if self._unsent:
            print(f"{self._hub.problem} Markers not delivered (ns, label):", file=sys.stderr)
        while self._unsent:
            label, time_ns = self._unsent.popleft()
            print(time_ns + self._hub.offset_ns, repr(label), file=sys.stderr)

    def _deliver(self) -> None:
        # The hub drops a marker whose number it has had from this writer, so repeating is safe.
        writer, sequence = secrets.randbits(63) + 1, 1
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unsent or self._closed)
            if self._closed:
                self._hub.disconnect()
                return
            if self._hub.mark(*self._unsent[0], writer=writer, sequence=sequence):
                sequence += 1
                with self._changed:
                    self._unsent.popleft()
                    self._changed.notify_all()
            else:
                time.sleep(RETRY_S)


class _Hub:
    """The connection. `offset_ns` takes `_ticks_ns` to the daemon's clock."""

    def __init__(self, runs: Path) -> None:
        self.problem = ""
        self.offset_ns = 0
        self._runs = runs
        self._address: dict[str, Any] = {}
        self._socket: zmq.Socket[bytes] | None = None
        self._quickest_ns = math.inf

    def connect(self) -> bool:
        try:
            address = json.loads((self._runs / ".benchside" / "hub.json").read_bytes())
        except PermissionError:
            return self._failed(f"This user may not connect to the daemon of {self._runs}.")
        except OSError:
            return self._failed()
        if address["anchor_ns"] != self._address.get("anchor_ns"):
            self._quickest_ns = math.inf  # A new daemon has a new clock.
        self._address = address
        self._socket = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.connect(f"tcp://127.0.0.1:{address['port']}")
        return all(self._compare_clocks() for _ in range(ROUND_TRIPS))

    def disconnect(self) -> None:
        if self._socket is not None:
            self._socket.close(linger=0)
        self._socket = None

    def mark(self, label: str, time_ns: int, **identity: int) -> bool:
        if self._socket is None and not self.connect():
            return False
        return bool(self._ask(op="mark", label=label, time_ns=time_ns + self.offset_ns, **identity))

    def _compare_clocks(self) -> bool:
        """The quickest round trip leaves least doubt as to when the hub read its clock."""
        asked_ns = _ticks_ns()
        reply = self._ask(op="clock")
        trip_ns = _ticks_ns() - asked_ns
        if reply and trip_ns < self._quickest_ns:
            self._quickest_ns = trip_ns
            self.offset_ns = reply["time_ns"] - (asked_ns + trip_ns // 2)
        return bool(reply)

    def _ask(self, **request: object) -> dict[str, Any]:
        """The reply, which is empty if there is none or it is a refusal."""
        assert self._socket is not None
        request.update(version=PROTOCOL_VERSION, secret=self._address["secret"])
        self._socket.send(msgpack.packb(request))
        answered = self._socket.poll(REPLY_MS)
        reply: dict[str, Any] = (
            msgpack.unpackb(self._socket.recv_multipart()[0]) if answered else {}
        )
        if "time_ns" in reply:
            return reply
        self._failed(reply.get("error", ""))
        return {}

    def _failed(self, problem: str = "") -> bool:
        self.disconnect()  # Or a late reply would be taken for that of the next request.
        self.problem = problem or f"No `benchside serve` is recording to {self._runs}."
        return False
