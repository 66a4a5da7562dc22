"""The web server's way to the hub. The client blocks, so each use has a thread of its own."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from benchside.client import Lab
from benchside.journal.folders import Folders

T = TypeVar("T")

PATIENCE_S = 2


class HubLink:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._thread = ThreadPoolExecutor(1)
        self._lab: Lab | None = None

    async def call(self, function: Callable[[Lab], T]) -> T:
        """Raises `NoDaemon` while the hub is away."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._call, function)

    def _call(self, function: Callable[[Lab], T]) -> T:
        if self._lab is None:
            self._lab = Lab(self._folders, PATIENCE_S)
            self._lab.connection.patience_s = PATIENCE_S
        return function(self._lab)
