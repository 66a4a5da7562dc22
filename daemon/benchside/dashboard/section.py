"""One stream's part of the page, worked out once for all who look."""

import asyncio
import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchside.dashboard import wire
from benchside.dashboard.live import LiveRun
from benchside.journal.folders import Folders
from benchside.journal.plan import Plan
from benchside.streams import BenchsideError, Segment
from benchside.streams.errors import explain
from benchside.streams.operator import DECISIONS, MARKS
from benchside.views import RunData, stored_run, view
from benchside.views.panels import Note, Panel, Selection

log = logging.getLogger(__name__)

CPU_SHARE = 0.3  # The most that one view may take, however fast its rows come.
SELECTIONS_KEPT = 32


@dataclass
class Latest:
    """Where each source's latest rows are, and each stream's draft with its run and number."""

    sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    drafts: dict[str, tuple[list[int], Segment]] = field(default_factory=dict)


class Section:
    """A view is worked out in a thread, once for each selection in use."""

    def __init__(self, plan: Plan, folders: Folders, latest: Latest, stream: str) -> None:
        self._plan, self._folders, self._latest = plan, folders, latest
        self._stream = stream
        self._source = plan.root(stream)
        self._inputs = [stream, *plan.descendants(stream), MARKS, DECISIONS]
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
                where = self._latest.sources.get(self._source, {"run": 0})
                drafts = self._latest.drafts.items()
                own = {name: draft for name, ((run, _), draft) in drafts if run == where["run"]}
                self._rendered.pop(key, None)
                text = await asyncio.to_thread(self._render, where, own, selection)
                self._rendered[key] = version, text
                if len(self._rendered) > SELECTIONS_KEPT:
                    del self._rendered[next(iter(self._rendered))]
            return self._rendered[key][1]

    def _version(self) -> object:
        where, drafts = self._latest.sources.get(self._source, {}), self._latest.drafts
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
        journal = self._folders.journal(where["run"])
        live: LiveRun = self._kept(journal, lambda: LiveRun(self._plan, journal))
        return live.data(where["sizes"], drafts, where["live"])

    def _kept(self, key: object, make: Callable[[], Any]) -> Any:
        if self._opened[0] != key:
            self._opened = key, make()
        return self._opened[1]
