"""The process that computes the stages of runs which an earlier daemon left unfinished."""

import functools
import threading

from benchside.client.connection import Connection
from benchside.journal.folders import Folders
from benchside.journal.moving import moved
from benchside.journal.run import Journal
from benchside.service.hosting import run_stages
from benchside.service.supervision.process import Brief, Pulse
from benchside.service.supervision.turns import Turns
from benchside.service.workers.watching import reporting_damage
from benchside.streams.files import patiently


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    turns = Turns(pulse, brief.verdicts)
    with Connection(brief.folders) as hub:
        for number, state, _ in hub.request("runs").header["runs"]:
            if state == "recovering":
                with reporting_damage(hub, number):
                    _recompute(brief.folders, number, turns)
                    hub.request("recomputed", run=number)


def _recompute(folders: Folders, number: int, turns: Turns) -> None:
    journal = Journal.load(folders.journal(number))
    journal.info.plan = moved(journal.info.plan, folders.runs)
    for stage in journal.info.plan.stages:
        patiently(journal.path(stage).unlink, missing_ok=True)
    run_stages(journal, functools.partial(turns.working, number))
