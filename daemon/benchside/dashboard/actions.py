"""What the page can ask for besides its views: the operator's buttons, and past runs."""

import asyncio
import tempfile
import urllib.parse
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from aiohttp import web
from pydantic import BaseModel, Field

from benchside.client import Lab
from benchside.dashboard.link import HubLink
from benchside.journal.folders import Folders
from benchside.recording import catalogue

MOST_LISTED = 200

Job = Callable[[Path | None, Path], None]
"""Writes the report of a run, or given none a snapshot, to the last path, in another process."""


class _NewRun(BaseModel):
    name: str
    metadata: dict[str, str] = Field(default_factory=dict)


class _Pause(BaseModel):
    paused: bool


class _Mark(BaseModel):
    label: str = Field(min_length=1)


class _Decision(BaseModel):
    run: int
    stream: str
    row_time: int
    value: str


class Actions:
    """No request names a path: a run is asked for by its id, and files go to the browser."""

    def __init__(self, folders: Folders, job: Job) -> None:
        self._folders = folders
        self._job = job
        self._hub = HubLink(folders)
        self._one_job = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        """Those that POST are for the operator alone."""
        return [
            web.post(
                "/api/new-run",
                self._control(_NewRun, lambda lab, r: lab.new_run(r.name, **r.metadata)),
            ),
            web.post(
                "/api/pause",
                self._control(_Pause, lambda lab, r: lab.pause() if r.paused else lab.resume()),
            ),
            web.post("/api/mark", self._control(_Mark, lambda lab, r: lab.mark(r.label))),
            web.post("/api/decide", self._control(_Decision, lambda lab, r: lab.decide(**dict(r)))),
            web.post("/api/snapshot", self._snapshot),
            web.get("/api/runs", self._list),
            web.get("/api/runs/{id}/file", self._download),
            web.get("/api/runs/{id}/report", self._report),
        ]

    def _control(
        self, kind: type[BaseModel], act: Callable[[Lab, Any], None]
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            asked = kind.model_validate_json(await request.read())
            await self._hub.call(lambda lab: act(lab, asked))
            return web.json_response({})

        return handle

    async def _list(self, request: web.Request) -> web.Response:
        words = request.query.get("q", "").split()
        found = [entry for entry in await self._entries() if entry.matches(words)]
        runs = [
            {
                "id": e.id,
                "file": e.path.name,
                "ended": e.ended.isoformat(),
                "bytes": e.size,
                "metadata": e.metadata,
            }
            for e in reversed(found[-MOST_LISTED:])
        ]
        return web.json_response({"count": len(found), "runs": runs})

    async def _download(self, request: web.Request) -> web.StreamResponse:
        path = await self._find(request)
        return web.FileResponse(path, headers=_attachment(path.name))

    async def _report(self, request: web.Request) -> web.StreamResponse:
        # A report is sandboxed, so that nothing in it could reach the page's secret.
        policy = (
            "sandbox allow-downloads; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
        )
        headers = {"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": policy}
        return await self._made(request, await self._find(request), headers)

    async def _snapshot(self, request: web.Request) -> web.StreamResponse:
        return await self._made(request, None, _attachment("snapshot.h5"))

    async def _made(
        self, request: web.Request, run: Path | None, headers: dict[str, str]
    ) -> web.StreamResponse:
        with tempfile.TemporaryDirectory(dir=self._folders.scratch) as folder:
            path = Path(folder, "made")
            async with self._one_job:
                await asyncio.to_thread(self._job, run, path)
            response = web.StreamResponse(headers=headers)
            response.content_length = path.stat().st_size
            await response.prepare(request)
            with path.open("rb") as file:
                while chunk := await asyncio.to_thread(file.read, 2**20):
                    await response.write(chunk)
            return response

    async def _entries(self) -> list[catalogue.Entry]:
        return await asyncio.to_thread(catalogue.entries, self._folders.runs.glob("*.h5"))

    async def _find(self, request: web.Request) -> Path:
        for entry in await self._entries():
            if entry.id == request.match_info["id"]:
                return entry.path
        raise web.HTTPNotFound(text="That run is no longer in the recording folder.")


def _attachment(name: str) -> dict[str, str]:
    quoted = urllib.parse.quote(name, errors="replace")
    disposition = f"attachment; filename*=UTF-8''{quoted}"
    return {"Content-Type": "application/x-hdf5", "Content-Disposition": disposition}
