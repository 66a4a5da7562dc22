"""One stage, from the start of a run to its end."""

import itertools
from collections.abc import Iterator

from benchside.processing.runner import drafts
from benchside.processing.runner.feeds import FeedSegment, await_segment, follow
from benchside.processing.runner.host import Host
from benchside.processing.runner.jobs import FitJob, TransformJob, write_result
from benchside.processing.stage import Fit
from benchside.streams import Outlet
from benchside.streams.memory import keep_freed_memory


def run_stage(host: Host, name: str, out: Outlet, done: int = 0) -> None:
    """Writes the stage's stream to `out`, which may hold `done` segments and part of the next.

    There are no checkpoints: what is unfinished is computed again, and only new rows are written.
    """
    keep_freed_memory(12)
    if not issubclass(host.stages[name].type, Fit):
        for index, source in _inputs(host, name, done):
            TransformJob(host, name, index, out).run(source, out)
    elif host.merges(name):
        for job in _fit_over_run(host, name, out)[done:]:
            write_result(job.result(), out)
    else:
        for index, source in _inputs(host, name, done):
            job = FitJob(host, name, index, out)
            _fit(drafts.Drafter(job), source, index)
            write_result(job.result(), out)
    out.end()


def _inputs(host: Host, name: str, first: int) -> Iterator[tuple[int, FeedSegment]]:
    feed = host.feed(host.stages[name].input)
    for index in itertools.count(first):
        if (source := await_segment(feed, index)) is None:
            return
        yield index, source


def _fit(drafter: drafts.Drafter, source: FeedSegment, index: int) -> None:
    job, seen = drafter.job, 0
    job.begin(source, index)
    for block in follow(job.host.feed(job.spec.input), source, patience_s=drafts.INTERVAL_S):
        if block.rows:
            job.update(block)
            seen += block.rows
        if source.close is None or seen < source.rows:
            drafter.offer()


def _fit_over_run(host: Host, name: str, out: Outlet) -> list[FitJob]:
    """One job for each set of segments that have equal fields and constants."""
    drafters: list[drafts.Drafter] = []
    feed = host.feed(host.stages[name].input)
    for index, source in _inputs(host, name, 0):
        drafter = next((d for d in drafters if d.job.suits(source.layout)), None)
        if drafter is None:
            drafters.append(drafter := drafts.Drafter(FitJob(host, name, len(drafters), out)))
        _fit(drafter, source, index)
        while index + 1 == len(feed.segments) and feed.wait(drafts.INTERVAL_S):
            drafter.offer()
    return [drafter.job for drafter in drafters]
