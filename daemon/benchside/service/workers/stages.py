"""The process of one source's stages: a thread for each stage, in each run that is not finished."""

import contextlib
import functools
import gc
import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor

from benchside.client.connection import Connection
from benchside.client.writer import Writer
from benchside.hub.protocol import Refused
from benchside.journal import records
from benchside.journal.index import StreamIndex
from benchside.journal.run import stream_path
from benchside.processing.runner import Host, run_stage
from benchside.service.hosting import stage_specs
from benchside.service.supervision.process import FAULT_EXIT, Brief, Pulse
from benchside.service.supervision.turns import Turns
from benchside.service.workers.watching import reporting_damage, unsealed_runs
from benchside.streams import BenchsideError, Segment
from benchside.streams.errors import explain
from benchside.streams.memory import return_freed_memory

log = logging.getLogger(__name__)

RUNS_AT_ONCE = 3


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    stages = _Stages(brief, Turns(pulse, brief.verdicts))
    stages.prepare()
    gc.freeze()  # Keeps the collection after each run quick.
    pool, last = ThreadPoolExecutor(RUNS_AT_ONCE), 0
    with Connection(brief.folders) as hub:
        for runs in unsealed_runs(hub):
            for number, _, recovered in runs:
                if number > last and not recovered:
                    pool.submit(stages.run_all, last := number)


class _Stages:
    def __init__(self, brief: Brief, turns: Turns) -> None:
        self.folders = brief.folders
        self.turns = turns
        self.specs = stage_specs(brief.plan, brief.stream)

    def prepare(self) -> None:
        for name, spec in self.specs.items():
            try:
                with self.turns.working(0, name, 0):
                    spec.type.prepare(spec.settings)
            except Exception as error:
                log.warning("%s: %s", name, explain(error))

    def run_all(self, run: int) -> None:
        threads = [threading.Thread(target=self._thread, args=(run, n)) for n in self.specs]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        gc.collect()  # Beside all that Numba holds, Python would seldom do so by itself.
        return_freed_memory()

    def _thread(self, run: int, name: str) -> None:
        try:
            self._run_one(run, name)
        except BaseException as error:
            # An empty run is deleted without waiting for its stages.
            if not (isinstance(error, Refused) and error.code == "gone"):
                log.exception("%s has a fault", name)
                os._exit(FAULT_EXIT)

    def _run_one(self, run: int, name: str) -> None:
        out = Writer(self.folders, name, run=run)
        with (
            Connection(self.folders) as hub,
            reporting_damage(hub, run),
            contextlib.ExitStack() as cleanup,
        ):
            cleanup.callback(out.disconnect)

            def await_size(stream: str, size: int, wait_s: float) -> int:
                asked = {"run": run, "stream": stream, "beyond": size, "wait_s": wait_s}
                work = self.turns.busy_s[name], self.turns.calls[name]
                with self.turns.waiting():
                    reply = hub.request("size", stage=name, work=work, **asked)
                return int(reply.header.get("size", size))

            @functools.cache
            def feed(stream: str) -> StreamIndex:
                path = stream_path(self.folders.journal(run), stream)
                return StreamIndex(path, functools.partial(await_size, stream))

            def show_draft(stream: str, draft: Segment) -> None:
                try:
                    data = records.encode_segment(draft)
                except BenchsideError:
                    return  # The stored result will fail in the same way, and say why.
                about = {"run": run, "stream": stream, "rows": draft.rows, "reason": draft.reason}
                hub.request("show_draft", data, **about)

            if not out.ended:
                host = Host(
                    self.specs, feed, functools.partial(self.turns.working, run), show_draft
                )
                run_stage(host, name, out, out.closed_segments)
                out.flush()
