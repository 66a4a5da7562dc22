"""A plug-in whose stage misbehaves on certain values, and limits that it reaches sooner."""

import ctypes
import itertools
import os
import resource
import threading
import time
from collections.abc import Callable

import psutil

from benchside.processing.stage import StageSettings, Transform
from benchside.service.supervision import child, turns
from benchside.streams import Block, Layout
from campaign.patches import replace

MOST_BYTES = 400e6
BUSY_S = 6


def lower_limits() -> None:
    replace(child, "MEMORY_SHARE", MOST_BYTES / psutil.virtual_memory().total)
    replace(child, "BUSY_S", BUSY_S)
    replace(turns, "TURN_S", 0.5)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _leak() -> None:
    held = []
    for _ in range(round(4 * MOST_BYTES / 1e7)):
        held.append(b"x" * 10**7)
        time.sleep(0.01)
    threading.Event().wait()


def _spin() -> None:
    for _ in itertools.count():
        pass


MISDEEDS: dict[str, Callable[[], object]] = {
    "hangs": lambda: threading.Event().wait(),
    "crashes": lambda: ctypes.string_at(0),
    "leaks": _leak,
    "exits": lambda: os._exit(0),
    "raises": lambda: 1 / 0,
    "spins": _spin,
}


class Obedient(Transform[StageSettings]):
    def open(self, layout: Layout) -> Layout:
        return layout

    def process(self, block: Block) -> Block:
        return block


class Wayward(Obedient):
    def process(self, block: Block) -> Block:
        for order in block["order"]:
            MISDEEDS.get(order, lambda: None)()
        return block
