"""The web server's process."""

import asyncio
import functools
import shutil
import threading
from pathlib import Path

from benchside.client import Lab
from benchside.dashboard.server import Dashboard
from benchside.journal.folders import Folders
from benchside.service.supervision.process import Brief, Pulse
from benchside.service.supervision.spawning import in_process


def run(brief: Brief, pulse: Pulse, stop: threading.Event) -> None:
    shutil.rmtree(brief.folders.scratch, ignore_errors=True)
    brief.folders.scratch.mkdir(exist_ok=True)
    assert brief.listener is not None
    dashboard = Dashboard(brief.plan, functools.partial(_in_process, brief.folders))
    # Windows' own loop would tie the listener to this process, and the next could not use it.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(dashboard.serve(brief.listener))


def _in_process(folders: Folders, run: Path | None, out: Path) -> None:
    """Stages and matplotlib are heavy and may crash, so they get a process that then exits."""
    in_process("making the report" if run else "making the snapshot", _job, folders, run, out)


def _job(folders: Folders, run: Path | None, out: Path) -> None:
    if run:
        from benchside.report import write_report

        write_report([run], out)
    else:
        from benchside.service.snapshot import snapshot

        with Lab(folders) as lab:
            snapshot(lab, out, lambda *_: None)
