"""The supervisor: it only spawns, watches and restarts, and stops everything in order."""

import contextlib
import logging
import multiprocessing.connection
import os
import secrets
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import filelock

from benchside.client.connection import Connection
from benchside.dashboard import access
from benchside.journal.folders import Folders
from benchside.journal.mounts import refuse_bare_mount_point
from benchside.journal.plan import Plan
from benchside.service.supervision import notify
from benchside.service.supervision.child import Child
from benchside.service.supervision.process import REFUSED_EXIT, Brief
from benchside.service.supervision.timekeeping import Timekeeper
from benchside.streams import BenchsideError
from benchside.streams.clock import Clock
from benchside.streams.files import make_private, patiently

log = logging.getLogger(__name__)

SOURCES_STOP_S = 8
SEAL_S = 20
MOST_HANDLES = 60  # Windows can wait for no more. The other processes are still polled.


def serve(
    plan: Plan, stop: threading.Event, hurry: threading.Event, announce: Callable[[], None]
) -> None:
    """Runs the daemon until `stop`, then seals the run. `hurry` leaves the sealing to recovery.

    `announce` is called once the dashboard has its address.
    """
    folders = Folders(plan.recording.folder)
    # The port is held here, so that nobody else can take it while the web server restarts.
    with _claimed(folders, plan.hub.group), access.listen(plan.dashboard) as listener:
        access.publish(folders, plan.dashboard.host, listener.getsockname()[1])
        announce()
        Supervisor(plan, listener).run(stop, hurry)


@contextlib.contextmanager
def _claimed(folders: Folders, group: str) -> Iterator[None]:
    """Makes the daemon's own folder, private, and keeps any second daemon out of it."""
    refuse_bare_mount_point(folders)
    folders.runs.mkdir(parents=True, exist_ok=True)
    folders.state.mkdir(mode=0o700, exist_ok=True)
    lock = filelock.FileLock(folders.state / "daemon.lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise BenchsideError(f"Another daemon is recording to {folders.runs} already.") from None
    try:
        try:
            make_private(folders.state, group)
        except LookupError:
            raise BenchsideError(f'[hub] group: there is no group "{group}".') from None
        yield
    finally:
        with contextlib.suppress(OSError):  # The disk may have become read-only.
            patiently(folders.address.unlink, missing_ok=True)
        lock.release()


class Supervisor:
    def __init__(self, plan: Plan, listener: socket.socket) -> None:
        clock, session = Clock(), secrets.randbits(62) + 1

        def child(role: str, stream: str = "") -> Child:
            return Child(Brief(role, stream, plan, clock, session))

        self.folders = Folders(plan.recording.folder)
        self.hub, self.recovery = child("hub"), child("recovery")
        self.recovery.wanted = False
        self.web = Child(Brief("web", "", plan, clock, session, listener))
        self.sources = [child(role, name) for role, name in plan.source_processes()]
        stages = [child("stages", root) for root in dict.fromkeys(map(plan.root, plan.stages))]
        self.consumers = [*stages, child("recorder"), self.web, self.recovery]
        # It outlasts the hub at the stop, so that other machines can read the last rows.
        gateway = [child("gateway")] if plan.network else []
        self.children = [self.hub, *self.sources, *self.consumers, *gateway]
        self.states: list[str] | None = None  # Of the unsealed runs, once the hub has answered.
        self._sealable = True
        self._timekeeper = Timekeeper(clock)
        self._events: deque[tuple[str, str]] = deque()  # Kind and message, for the hub to record.
        self._stop_hub = False
        self._news = threading.Event()
        self._done = threading.Event()

    def run(self, stop: threading.Event, hurry: threading.Event) -> None:
        reporter = threading.Thread(target=self._report, daemon=True)
        reporter.start()
        try:
            self._tend_until(stop.is_set, interval_s=0.4)
            log.info("Stopping.")
            deadline = time.perf_counter() + SEAL_S
            for source in self.sources:
                source.ask_to_stop()
            self._tend_until(
                lambda: hurry.is_set() or not any(s.process for s in self.sources), SOURCES_STOP_S
            )
            for source in self.sources:
                source.kill()
            self._stop_hub = True
            self._news.set()
            self._tend_until(
                lambda: hurry.is_set() or not self._sealable, deadline - time.perf_counter()
            )
            if self.states:
                log.warning("What is not sealed yet is safe, and is finished at the next start.")
            for child in self.consumers:
                child.kill()
            self.hub.ask_to_stop()
            self._tend_until(lambda: self.hub.process is None, 5)
        finally:
            for child in self.children:
                child.kill()
            self._done.set()
            self._news.set()
            reporter.join()

    def _tend_until(
        self, finished: Callable[[], bool], most_s: float = float("inf"), interval_s: float = 0.02
    ) -> None:
        started = last = time.perf_counter()
        while not finished() and last - started < most_s:
            # After the machine has slept, nobody is blamed for the silence.
            elapsed_s, last = min(1, time.perf_counter() - last), time.perf_counter()
            notify.alive()
            self._tend(elapsed_s)
            now = time.perf_counter()
            delays_s = [c.due - now for c in self.children if c.wanted and not c.process]
            sentinels = [child.process.sentinel for child in self.children if child.process]
            wait_s = min([interval_s, *delays_s])
            with contextlib.suppress(InterruptedError):  # Ctrl-C, on Windows.
                multiprocessing.connection.wait(sentinels[:MOST_HANDLES], wait_s)

    def _tend(self, elapsed_s: float) -> None:
        self._events.extend(self._timekeeper.news())
        self.recovery.wanted = self.hub.wanted and "recovering" in (self.states or ())
        before = self._processes()
        for child in self.children:
            if event := child.tend(elapsed_s):
                if child is self.hub and self.states is None and child.exit_code == REFUSED_EXIT:
                    raise BenchsideError("The daemon could not start.")
                self._events.append(event)
        if self._events or self._processes() != before:
            self._news.set()

    def _processes(self) -> dict[str, Any]:
        processes: dict[str, Any] = {"supervisor": {"pid": os.getpid(), "restarts": 0}}
        for child in self.children:
            if child.pid or child.restarts:
                processes[child.name] = {"pid": child.pid, "restarts": child.restarts}
        return processes

    def _report(self) -> None:
        """Talks to the hub from a thread of its own, so that a stuck hub is still noticed."""
        with Connection(self.folders, patience_s=0) as hub:
            while not self._done.is_set():
                pause_s = 0.02
                with contextlib.suppress(BenchsideError):
                    while self._events:
                        kind, message = self._events[0]
                        hub.request("event", level="warning", kind=kind, message=message)
                        self._events.popleft()
                    reply = hub.request(
                        "supervise", processes=self._processes(), stop=self._stop_hub
                    )
                    if self.states is None:
                        log.info("Recording to %s.", self.folders.runs)
                    self.states, self._sealable = reply.header["states"], reply.header["sealable"]
                    pause_s = 0.02 if self._stop_hub else 2
                self._news.wait(pause_s)
                self._news.clear()
