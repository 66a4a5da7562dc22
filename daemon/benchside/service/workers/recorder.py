"""The recorder's process: it seals each run that is ready."""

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
                        message = (
                            f"A run stays in its journal until it can be sealed. {explain(error)}"
                        )
                        hub.request("event", level="error", kind="sealing", message=message)
