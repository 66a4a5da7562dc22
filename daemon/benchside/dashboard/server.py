"""The web server: its routes, and the guard in front of them."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import prometheus_client
from aiohttp import web
from pydantic import ValidationError

from benchside.client import Lab, NoDaemon
from benchside.dashboard import access
from benchside.dashboard.actions import Actions, Job
from benchside.dashboard.board import Board
from benchside.dashboard.link import HubLink
from benchside.dashboard.metrics import StatusCollector
from benchside.dashboard.viewer import Viewer
from benchside.journal.folders import Folders
from benchside.journal.plan import Plan
from benchside.streams import BenchsideError

STATIC = Path(__file__).parent / "static"
STATUS_TIMEOUT_S = 3

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Dashboard:
    def __init__(self, plan: Plan, job: Job) -> None:
        self.settings = plan.dashboard
        self.folders = Folders(plan.recording.folder)
        self.tokens = access.Tokens.load(self.folders)
        self._board = Board(plan, self.folders)
        self._hub = HubLink(self.folders)
        self._asking: asyncio.Task[dict[str, Any]] | None = None
        self.app = web.Application(middlewares=[self._guard], client_max_size=2**17)
        self.app.on_response_prepare.append(_add_headers)
        self.app.add_routes(
            [
                web.get("/", self._page),
                web.get("/api/live", self._live),
                web.get("/metrics", self._metrics),
                web.get("/healthz", self._health),
                *(web.get(f"/static/{file.name}", self._static) for file in STATIC.iterdir()),
                *Actions(self.folders, job).routes(),
            ]
        )

    async def serve(self, listener: socket.socket) -> None:
        # There is no access log, which would hold the secret.
        runner = web.AppRunner(self.app, access_log=None)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await asyncio.Event().wait()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        origins = (None, f"http://{request.host}", f"https://{request.host}")
        if not access.is_own_host(_host_name(request), self.settings):
            raise web.HTTPForbidden(text="Add this host's name to `names` under [dashboard].")
        if request.headers.get("Origin") not in origins:
            raise web.HTTPForbidden(text="Requests from other sites are refused.")
        if not (request.path in ("/metrics", "/healthz") or request.path.startswith("/static/")):
            is_for_operator = request.method != "GET" or request.path.startswith("/api/runs")
            if self._role(request) != "operator" and is_for_operator:
                raise web.HTTPForbidden(text="This link is for watching only.")
        try:
            return await handler(request)
        except NoDaemon:
            raise web.HTTPServiceUnavailable(text="The hub is restarting. Try again.") from None
        except (BenchsideError, ValidationError) as error:
            raise web.HTTPBadRequest(text=str(error)) from None

    def _role(self, request: web.Request) -> access.Role:
        if role := self.tokens.role(request.query.get("token", "")):
            return role
        raise web.HTTPForbidden(text="This page needs its secret. `benchside open` has the link.")

    async def _page(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _static(self, request: web.Request) -> web.StreamResponse:
        # Windows may have any type registered for these, and a browser refuses a wrong one.
        types = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
        path = STATIC / request.path.removeprefix("/static/")
        return web.FileResponse(
            path, headers={"Content-Type": types.get(path.suffix, "text/plain")}
        )

    async def _live(self, request: web.Request) -> web.StreamResponse:
        return await Viewer(self._board, self._role(request)).serve(request)

    async def _metrics(self, request: web.Request) -> web.StreamResponse:
        body = prometheus_client.generate_latest(StatusCollector(await self._status()))
        return web.Response(
            body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        )

    async def _health(self, request: web.Request) -> web.StreamResponse:
        status = await self._status()
        if not status:
            return web.Response(status=503, text="the hub does not answer\n")
        if status["alarm"]:
            return web.Response(status=503, text="the disk is full\n")
        return web.Response(text="ok\n")

    async def _status(self) -> dict[str, Any] | None:
        """Requests share one question, so that they cannot pile up behind a hub that is stuck."""
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._hub.call(Lab.status))
        try:
            return await asyncio.wait_for(asyncio.shield(self._asking), STATUS_TIMEOUT_S)
        except (NoDaemon, TimeoutError):
            return None


def _host_name(request: web.Request) -> str:
    try:
        return request.url.host or ""
    except ValueError:
        return ""


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
