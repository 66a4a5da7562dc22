"""Running a journal's stages with no sockets, one after another."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from benchside.journal.index import StreamIndex
from benchside.journal.log import LogOutlet
from benchside.journal.run import Journal
from benchside.processing.runner import Host, run_stage
from benchside.service.hosting import stage_specs

Working = Callable[[str, int, int], AbstractContextManager[object]]


def run_stages(
    journal: Journal, working: Working, index: Callable[[Path], StreamIndex] = StreamIndex
) -> dict[str, str]:
    """Completes each stage's stream from what the journal holds.

    Returns the last report of each stage that had one segment, and so says all there is to say.
    """
    feed = functools.cache(lambda stream: index(journal.path(stream)))
    host = Host(stage_specs(journal.info.plan), feed, working)
    reports = {}
    for name in host.stages:
        out = LogOutlet(journal.path(name), source=False)
        if not out.log.ended:
            run_stage(host, name, out, out.closed_segments)
        reports[name] = out.detail if len(out.log.segments) == 1 else ""
    return reports
