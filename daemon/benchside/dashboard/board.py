"""The board: what the hub has now, shared by all who look."""

import asyncio
import contextlib
import json
import time
from functools import partial
from typing import Any

from benchside.client import Lab
from benchside.dashboard.link import HubLink
from benchside.dashboard.section import Latest, Section
from benchside.journal.folders import Folders
from benchside.journal.plan import Plan
from benchside.streams import BenchsideError
from benchside.streams.operator import DECISIONS

FRAME_S = 0.03
STATUS_S = 0.5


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
        self.latest = Latest()
        self._status_link, self._data_link = HubLink(folders), HubLink(folders)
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
            self.status, self.latest = "", Latest()

    def streams(self) -> list[str]:
        """Those that have something to show."""
        sources = [name for name in self.latest.sources if name != DECISIONS]
        return sources + [name for name in self.plan.stages if self.plan.root(name) in sources]

    def section(self, stream: str) -> Section:
        if stream not in self._sections:
            self._sections[stream] = Section(self.plan, self.folders, self.latest, stream)
        return self._sections[stream]

    async def _status(self) -> None:
        while True:
            with contextlib.suppress(BenchsideError):
                status = await self._status_link.call(Lab.status)
                self.status = json.dumps({"type": "status"} | status)
                self.changed.fire()
            await asyncio.sleep(STATUS_S)

    async def _data(self) -> None:
        known: dict[str, Any] = {}
        while True:
            due = time.perf_counter() + FRAME_S
            with contextlib.suppress(BenchsideError):
                if news := await self._data_link.call(partial(self._news, known)):
                    known, self.latest.drafts = news
                    self.latest.sources = known["sources"]
                    self.changed.fire()
            await asyncio.sleep(due - time.perf_counter())

    def _news(self, known: dict[str, Any], lab: Lab) -> tuple[dict[str, Any], Any] | None:
        """What the hub has, and the drafts, if that differs from `known` within a second."""
        latest = lab.connection.request("latest", known=known, wait_s=1).header
        drafts = {}
        for stream, stamp in latest.get("drafts", {}).items():
            old = self.latest.drafts.get(stream)
            if old and old[0] == stamp:
                drafts[stream] = old
            elif draft := lab.draft(stream):
                drafts[stream] = stamp, draft
        return (latest, drafts) if latest else None
