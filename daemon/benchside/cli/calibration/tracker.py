"""A second of the tracker's samples on request, whether or not a daemon has its port."""

import queue
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from benchside.client import Lab, NoDaemon, connect
from benchside.drivers.skalar.driver import Skalar
from benchside.drivers.skalar.settings import SkalarSettings
from benchside.streams import BenchsideError, Block, Event, Layout, Message, Outlet, Segment
from benchside.streams.outlet import Memo

SECOND_NS = 10**9
PATIENCE_S = 8.0

TakeSecond: TypeAlias = Callable[[], Segment]
Samples: TypeAlias = Iterator[tuple[Layout, Block]]


@contextmanager
def listening(config: Path, source: str, settings: dict[str, Any]) -> Iterator[TakeSecond]:
    try:
        lab = connect(config, timeout_s=0)
    except NoDaemon:
        lab = None
    if lab:
        with lab:
            yield partial(_from_daemon, lab, source)
        return
    out = _Tap()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(Skalar(SkalarSettings.model_validate(settings)).run, out)
        try:
            yield lambda: _first_second(out.from_now())
        finally:
            out.stop.set()


def _from_daemon(lab: Lab, source: str) -> Segment:
    try:
        with lab.subscribe(source, timeout_s=PATIENCE_S) as blocks:
            return _first_second((blocks.layout, block) for block in blocks)
    except TimeoutError:
        detail = lab.status()["sources"][source]["detail"]
        raise BenchsideError(f"The daemon records no samples. Is it paused? {detail}") from None


def _first_second(samples: Samples) -> Segment:
    blocks = []
    for layout, block in samples:
        blocks.append(block)
        if block["time"][-1] - blocks[0]["time"][0] >= SECOND_NS:
            rows = Block.concatenate(blocks)
            return Segment(layout, rows.take(rows["time"] >= rows["time"][-1] - SECOND_NS))
    raise BenchsideError("The daemon has stopped.")


class _Tap(Outlet):
    """Keeps what the driver writes only from the latest request on."""

    def __init__(self) -> None:
        super().__init__()
        self._queue: queue.SimpleQueue[tuple[Layout, Block] | Event] = queue.SimpleQueue()

    def from_now(self) -> Samples:
        self._queue = queue.SimpleQueue()
        while self.state != "waiting":
            try:
                if not isinstance(item := self._queue.get(timeout=PATIENCE_S), Event):
                    yield item
            except queue.Empty:
                break
        raise BenchsideError(self.detail)

    def _send(self, message: Message, remember: Memo) -> None:
        if isinstance(message, Event):
            self._queue.put(message)
        elif isinstance(message, Block) and self.layout:
            self._queue.put((self.layout, Block.concatenate([message])))
