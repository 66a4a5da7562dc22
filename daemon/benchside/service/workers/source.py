"""A source's process: one driver, writing to the hub."""

import logging
import threading

from benchside.client.writer import Writer
from benchside.service import plugins
from benchside.service.supervision.process import Brief, Pulse
from benchside.streams import BenchsideError, Close, Message, Open, Status
from benchside.streams.errors import explain
from benchside.streams.outlet import Memo

log = logging.getLogger(__name__)

MAX_DELAY_S = 30
SEGMENT_OPEN = "segment open"


class _LiveWriter(Writer):
    """Marks the gap after a death at the end of a run, when no segment was open to say so."""

    def _write(self, message: Message, remember: Memo) -> None:
        if isinstance(message, Open) and self.ledger.get(SEGMENT_OPEN):
            reason = "Rows are missing before this, because their driver's process died."
            self.event("warning", "outage", reason)
        if isinstance(message, Open | Close):
            remember = {**(remember or {}), SEGMENT_OPEN: isinstance(message, Open)}
        super()._write(message, remember)


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    source = brief.plan.sources[brief.stream]
    resumes = plugins.create_driver(source).resumes
    writer = Writer if resumes else _LiveWriter
    out = writer(brief.folders, brief.stream, supervised=True, live=not resumes, stop=stop)
    if out.layout is not None and not resumes:
        out.close(Status.ABANDONED, "Its driver's process died.")
    elif stop.is_set():
        return  # A half-read file stays open for the next start. Closed, it would be taken twice.
    delay_s, last_problem = 0.5, ""
    while not stop.is_set():
        try:
            plugins.create_driver(source).run(out)
            break
        except Exception as error:
            out.flush()  # Raises, and so ends the process, if the trouble is with the hub.
            if (problem := explain(error)) != last_problem:
                if not isinstance(error, BenchsideError):
                    log.exception("%s has a fault", brief.stream)
                out.event("error", "driver", problem)
                delay_s, last_problem = 0.5, problem
            out.report("failed", problem)
            if out.layout is not None and not resumes:
                out.close(Status.OUTAGE, problem)
            stop.wait(delay_s := min(2 * delay_s, MAX_DELAY_S))
    if out.layout is not None:
        out.close(*((Status.STOPPED, "The daemon was stopped.") if stop.is_set() else ()))
    out.report("finished")
    out.flush()
    stop.wait()
