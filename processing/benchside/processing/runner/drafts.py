"""Drafts: a fit's result so far, passed by function call through the stages downstream."""

import dataclasses
import time

from benchside.processing.runner.feeds import Feed, MemoryFeed, SoFar
from benchside.processing.runner.host import Host
from benchside.processing.runner.jobs import FitJob, TransformJob
from benchside.processing.stage import Fit
from benchside.streams import MemoryOutlet, Segment

INTERVAL_S = 0.5
CPU_SHARE = 0.3


class Drafter:
    """Drafts a job when it has new rows, as often as the budget allows."""

    def __init__(self, job: FitJob) -> None:
        self.job = job
        self._rows = 0
        self._due = time.perf_counter() + INTERVAL_S

    def offer(self) -> None:
        job, started = self.job, time.perf_counter()
        show = job.host.show_draft
        if show is None or started < self._due:
            return
        if job.context.rows == self._rows and not job.context.has_news():
            return
        for name, draft in _downstream(job, job.result(draft=True)).items():
            show(name, draft)
        self._rows = job.context.rows
        self._due = started + max(INTERVAL_S, (time.perf_counter() - started) / CPU_SHARE)


def _downstream(job: FitJob, draft: Segment) -> dict[str, Segment]:
    index = job.context.index
    drafts = {job.context.name: draft}

    def feed(stream: str) -> Feed:
        if stream in drafts:
            return MemoryFeed([drafts[stream]] * (index + 1))
        return SoFar(job.host.feed(stream))

    host = dataclasses.replace(job.host, feed=feed)
    for name, spec in host.stages.items():
        # A fit over the run needs more than this one segment, and drafts from stored ones instead.
        if spec.input in drafts and host.is_merged(name) == host.is_merged(spec.input):
            drafts[name] = _apply(host, name, index)
    return drafts


def _apply(host: Host, name: str, index: int) -> Segment:
    spec = host.stages[name]
    source = host.feed(spec.input).segments[index]
    if not issubclass(spec.type, Fit):
        out = MemoryOutlet(source=False)
        TransformJob(host, name, index, None).run(source, out)
        return out.segments[0]
    job = FitJob(host, name, index, None)
    job.begin(source, index)
    for block in source.blocks():
        job.update(block)
    return job.result(draft=True)
