"""ezmsg, through shared memory. A case that is stored goes through its `MessageLogger`."""

import logging
import tempfile
import time
from pathlib import Path

import ezmsg.core as ez
import numpy as np
from ezmsg.util.messagelogger import MessageLogger

from benchmarks.transports import Case


class Settings(ez.Settings):
    case: Case
    folder: Path


class Send(ez.Unit):
    SETTINGS = Settings
    OUTPUT = ez.OutputStream(np.ndarray)

    @ez.publisher(OUTPUT)
    async def send(self):
        value = self.SETTINGS.case.value()
        (self.SETTINGS.folder / "started").write_text(repr(time.perf_counter()))
        for _ in range(self.SETTINGS.case.calls):
            yield self.OUTPUT, value


class Count(ez.Unit):
    SETTINGS = Settings
    INPUT = ez.InputStream(np.ndarray)
    calls = 0

    @ez.subscriber(INPUT, zero_copy=True)
    async def count(self, value):
        self.calls += 1
        if self.calls == self.SETTINGS.case.calls:
            received = time.perf_counter()
            assert (value == self.SETTINGS.case.value()).all()
            (self.SETTINGS.folder / "received").write_text(repr(received))
            raise ez.NormalTermination


def rate(case):
    logging.getLogger("ezmsg").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name:
        settings = Settings(case, folder := Path(name))
        send, log, count = Send(settings), MessageLogger(output=folder / "log"), Count(settings)
        units, connections = {"SEND": send, "COUNT": count}, [(send.OUTPUT, count.INPUT)]
        if case.stored:
            units["LOG"] = log
            connections = [(send.OUTPUT, log.INPUT_MESSAGE), (log.OUTPUT_MESSAGE, count.INPUT)]
        ez.run(units, connections=connections, process_components=[send])
        started, received = (float((folder / n).read_text()) for n in ("started", "received"))
    return case.rows / (received - started)
