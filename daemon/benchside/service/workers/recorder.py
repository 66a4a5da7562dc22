"""The recorder's process: it seals each run that is ready."""

import os
import threading

from benchside.client.connection import Connection
from benchside.journal.run import Journal
from benchside.recording.sealing import seal
from benchside.recording.writer import versions
from benchside.service.process import Brief, Pulse
from benchside.service.workers.watching import unsealed_runs
from benchside.streams.errors import explain


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    folders, troubled = brief.folders, set[int]()
    versions()  # Looked up now, so that the first run does not wait for it.
    with Connection(folders) as hub:
        for runs in unsealed_runs(hub):
            for number in (number for number, state, _ in runs if state == "ready"):
                try:
                    path = seal(Journal.load(folders.journal(number)), folders.runs)
                    hub.request("sealed", run=number, file=str(path or ""))
                except Exception as error:
                    if number not in troubled:
                        troubled.add(number)
                        message = f"A run waits in its journal to be sealed. {_why(error)}"
                        hub.request("event", level="error", kind="sealing", message=message)


def _why(error: Exception) -> str:
    # HDF5's own words for a full disk run to several lines.
    number = getattr(error, "errno", None)
    return f"{os.strerror(number)}." if number else explain(error)
