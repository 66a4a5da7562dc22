"""The recorder's process: it seals each run that is ready."""

import contextlib
import os
import threading

from benchside.client.connection import Connection
from benchside.hub.protocol import Refused
from benchside.journal.folders import Folders
from benchside.journal.run import Journal
from benchside.recording.sealing import seal
from benchside.recording.writer import versions
from benchside.service.gateway.shelf import shelve
from benchside.service.supervision.process import Brief, Pulse
from benchside.service.workers.watching import reporting_damage, unsealed_runs
from benchside.streams.errors import explain
from benchside.streams.memory import return_freed_memory


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    versions()  # Looked up now, so that the first run does not wait for it.
    with Connection(brief.folders) as hub:
        for runs in unsealed_runs(hub):
            for number in (number for number, state, _ in runs if state == "ready"):
                try:
                    with reporting_damage(hub, number):
                        hub.request("sealed", run=number, file=_seal(brief.folders, number))
                except Exception as error:
                    with contextlib.suppress(Refused):
                        hub.request("not_sealed", run=number, reason=_why(error))


def _seal(folders: Folders, number: int) -> str:
    journal = Journal.load(folders.journal(number))
    if path := seal(journal, folders.runs):
        shelve(folders, journal.info, path)
    return_freed_memory()
    return str(path or "")


def _why(error: Exception) -> str:
    # HDF5's own words for a full disk run to several lines.
    number = getattr(error, "errno", None)
    return f"{os.strerror(number)}." if number else explain(error)
