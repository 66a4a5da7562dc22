"""The process that computes the stages of runs which an earlier daemon left unfinished."""

import functools
import threading

from benchside.client.connection import Connection
from benchside.journal.run import Journal
from benchside.service.hosting import Turns
from benchside.service.offline import run_stages
from benchside.service.process import Brief, Pulse


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    turns = Turns(pulse, brief.fatal_tasks)
    with Connection(brief.folders) as hub:
        for number, state, _ in hub.request("runs").header["runs"]:
            if state == "recovering":
                journal = Journal.load(brief.folders.journal(number))
                for stage in journal.info.plan.stages:
                    journal.path(stage).unlink(missing_ok=True)
                run_stages(journal, functools.partial(turns.working, number))
                hub.request("recomputed", run=number)
