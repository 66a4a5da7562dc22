"""The board: what the hub has now, and each stream's view of it, shared by all who look."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchside.client import Lab
from benchside.dashboard import wire
from benchside.dashboard.link import HubLink
from benchside.dashboard.live import LiveRun
from benchside.journal.folders import Folders
from benchside.journal.plan import Plan
from benchside.streams import BenchsideError, Segment
from benchside.streams.errors import explain
from benchside.streams.operator import DECISIONS, MARKS
from benchside.views import RunData, stored_run, view
from benchside.views.panels import Note, Panel, Selection

log = logging.getLogger(__name__)

FRAME_S = 0.03
STATUS_S = 0.5
CPU_SHARE = 0.3  # The most that one view may take, however fast its rows come.
SELECTIONS_KEPT = 32


class Signal:
    """Wakes whoever waits. One who is busy misses nothing by it, since only the latest counts."""

    def __init__(self) -> None:
        self.event = asyncio.Event()

    def fire(self) -> None:
        self.event.set()
        self.event = asyncio.Event()


class Board:
    """Follows the hub only while somebody looks."""

    def __init__(self, plan: Plan, folders: Folders) -> None:
        self.plan = plan
        self.folders = folders
        self.changed = Signal()
        self.status = ""
        self.sources: dict[str, dict[str, Any]] = {}
        self.drafts: dict[str, tuple[list[int], Segment]] = {}
        self._links = HubLink(folders), HubLink(folders)
        self._sections: dict[str, Section] = {}
        self._followers: list[asyncio.Task[None]] = []
        self._viewers = 0

    def __enter__(self) -> "Board":
        self._viewers += 1
        if not self._followers:
            self._followers = [asyncio.create_task(f()) for f in (self._data, self._status)]
        return self

    def __exit__(self, *_: object) -> None:
        self._viewers -= 1
        if not self._viewers:
            for follower in self._followers:
                follower.cancel()
            self._followers, self._sections = [], {}
            self.status, self.sources, self.drafts = "", {}, {}

    def streams(self) -> list[str]:
        """Those that have something to show."""
        sources = [name for name in self.sources if name != DECISIONS]
        return sources + [name for name in self.plan.stages if self.plan.root(name) in sources]

    def section(self, stream: str) -> "Section":
        if stream not in self._sections:
            self._sections[stream] = Section(self, stream)
        return self._sections[stream]

    async def _status(self) -> None:
        while True:
            with contextlib.suppress(BenchsideError):
                self.status = json.dumps({"type": "status"} | await self._links[0].call(Lab.status))
                self.changed.fire()
            await asyncio.sleep(STATUS_S)

    async def _data(self) -> None:
        known: dict[str, Any] = {}
        while True:
            due = time.perf_counter() + FRAME_S
            with contextlib.suppress(BenchsideError):
                if news := await self._links[1].call(lambda lab: self._news(lab, known)):  # noqa: B023
                    known, self.drafts = news
                    self.sources = known["sources"]
                    self.changed.fire()
            await asyncio.sleep(due - time.perf_counter())

    def _news(self, lab: Lab, known: dict[str, Any]) -> tuple[dict[str, Any], Any] | None:
        latest = lab.connection.request("latest", known=known, wait_s=1).header
        drafts = {}
        for stream, stamp in latest.get("drafts", {}).items():
            old = self.drafts.get(stream)
            if draft := old[1] if old and old[0] == stamp else lab.draft(stream):
                drafts[stream] = stamp, draft
        return (latest, drafts) if latest else None


class Section:
    """One stream's view. It is worked out in a thread, once for each selection in use."""

    def __init__(self, board: Board, stream: str) -> None:
        self._board = board
        self._stream = stream
        self._source = board.plan.root(stream)
        self._inputs = [stream, *board.plan.descendants(stream), MARKS, DECISIONS]
        self._lock = asyncio.Lock()
        self._rendered: dict[str, tuple[object, str]] = {}
        self._rest_until = 0.0
        self._opened: tuple[object, Any] = (None, None)

    async def message(self, selection: Selection) -> str:
        key = json.dumps(selection, sort_keys=True)
        if key in self._rendered and self._rendered[key][0] != self._version():
            await asyncio.sleep(self._rest_until - time.perf_counter())  # A click need not wait.
        # A viewer that leaves must not free the lock while the thread is still at work.
        return await asyncio.shield(self._fresh(key, selection))

    async def _fresh(self, key: str, selection: Selection) -> str:
        async with self._lock:
            version = self._version()
            if key not in self._rendered or self._rendered[key][0] != version:
                where = self._board.sources.get(self._source, {"run": 0})
                drafts = self._board.drafts.items()
                own = {name: draft for name, ((run, _), draft) in drafts if run == where["run"]}
                self._rendered.pop(key, None)
                text = await asyncio.to_thread(self._render, where, own, selection)
                self._rendered[key] = version, text
                if len(self._rendered) > SELECTIONS_KEPT:
                    del self._rendered[next(iter(self._rendered))]
            return self._rendered[key][1]

    def _version(self) -> object:
        where, drafts = self._board.sources.get(self._source, {}), self._board.drafts
        sizes = where.get("sizes", {})
        inputs = [(sizes.get(name), name in drafts and drafts[name][0]) for name in self._inputs]
        return where.get("run"), where.get("live"), where.get("file"), inputs

    def _render(
        self, where: dict[str, Any], drafts: dict[str, Segment], selection: Selection
    ) -> str:
        started_cpu, started = time.thread_time(), time.perf_counter()
        try:
            panels = view(self._run(where, drafts), self._stream, selection) if where["run"] else []
            text = wire.dumps(self._stream, self._source, where["run"], panels)
        except Exception as error:
            if not isinstance(error, OSError | BenchsideError):
                log.exception("The view of %s has a fault", self._stream)
            caption = f"It cannot be shown, though recording is not affected. {explain(error)}"
            note: Panel = Note(title=self._stream, caption=caption, level="warning")
            text = wire.dumps(self._stream, self._source, where["run"], [note])
        self._rest_until = started + min(2, (time.thread_time() - started_cpu) / CPU_SHARE)
        return text

    def _run(self, where: dict[str, Any], drafts: dict[str, Segment]) -> RunData:
        if "file" in where:
            stored: RunData = self._kept(where["file"], lambda: stored_run(Path(where["file"])))
            return stored
        journal = self._board.folders.journal(where["run"])
        live: LiveRun = self._kept(journal, lambda: LiveRun(self._board.plan, journal))
        return live.data(where["sizes"], drafts, where["live"])

    def _kept(self, key: object, make: Callable[[], Any]) -> Any:
        if self._opened[0] != key:
            self._opened = key, make()
        return self._opened[1]
