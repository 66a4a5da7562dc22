"""One page's WebSocket.

Nothing is queued for a viewer: each view is sent as it is when the page is ready for it, so a
stalled page costs one message for each view and holds nobody up.
"""

import asyncio
import contextlib

from aiohttp import WSMsgType, web
from pydantic import BaseModel, Field, ValidationError

from benchside.dashboard.access import Role
from benchside.dashboard.board import Board, Signal

MAX_REQUEST_BYTES = 4096


class _Request(BaseModel):
    """Either the receipt for a stream's view, or a new selection for a source."""

    shown: str = ""
    source: str = ""
    selection: dict[str, str] = Field(default_factory=dict)


class Viewer:
    def __init__(self, board: Board, role: Role) -> None:
        self.board = board
        self.role = role
        self.socket = web.WebSocketResponse(
            max_msg_size=MAX_REQUEST_BYTES, compress=False, heartbeat=30
        )
        self._selections: dict[str, dict[str, str]] = {}
        self._selected = Signal()
        self._shown: dict[str, asyncio.Event] = {}

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        await self.socket.prepare(request)
        with self.board, contextlib.suppress(ConnectionError, ExceptionGroup):
            await self.socket.send_json({"type": "hello", "role": self.role})
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._send_status(tasks))
                await self._receive()
                raise ConnectionError  # Ends the other tasks.
        return self.socket

    async def _receive(self) -> None:
        async for message in self.socket:
            if message.type != WSMsgType.TEXT:
                return
            with contextlib.suppress(ValidationError):
                request = _Request.model_validate_json(message.data)
                if request.shown in self._shown:
                    self._shown[request.shown].set()
                elif request.source in (*self.board.latest.sources, *self.board.plan.sources):
                    self._selections[request.source] = request.selection
                    self._selected.fire()

    async def _send_status(self, tasks: asyncio.TaskGroup) -> None:
        sent = ""
        while True:
            changed = self.board.changed.event
            if self.board.status != sent:
                await self.socket.send_str(sent := self.board.status)
            for stream in self.board.streams():
                if stream not in self._shown:
                    self._shown[stream] = asyncio.Event()
                    tasks.create_task(self._send_view(stream))
            await changed.wait()

    async def _send_view(self, stream: str) -> None:
        section, source, sent = self.board.section(stream), self.board.plan.root(stream), ""
        while True:
            news = self.board.changed.event, self._selected.event
            message = await section.message(self._selections.get(source, {}))
            if message != sent:
                self._shown[stream].clear()
                await self.socket.send_str(sent := message)
                await self._shown[stream].wait()
            await _any_of(*news)


async def _any_of(*events: asyncio.Event) -> None:
    waits = [asyncio.create_task(event.wait()) for event in events]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
