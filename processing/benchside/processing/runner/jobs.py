"""Jobs: one instance of a stage at work on one output segment."""

import dataclasses
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, cast

from benchside.processing.runner.context import SEGMENT, RunContext, numbered
from benchside.processing.runner.feeds import FeedSegment, follow
from benchside.processing.runner.host import Host
from benchside.processing.stage import Fit, NoResult, Transform
from benchside.streams import BenchsideError, Block, Close, Layout, Outlet, Segment, Status
from benchside.streams.errors import explain
from benchside.streams.layout import as_json
from benchside.streams.messages import NO_RESULT

log = logging.getLogger(__name__)


class Job:
    """Whatever the stage raises becomes `failure`, the way in which its output will close."""

    def __init__(self, host: Host, name: str, index: int, out: Outlet | None) -> None:
        self.host = host
        self.spec = host.stages[name]
        self.context = RunContext(host, name, index, out)
        self.failure: Close | None = None

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except NoResult as error:
            self.failure = Close(Status.SKIPPED, str(error))
        except (Exception, SystemExit) as error:
            if not isinstance(error, BenchsideError) and not self.context.drafting:
                log.exception("%s has a fault", self.context.name)
            self.failure = Close(Status.FAILED, explain(error))

    def working(self, new_rows: int = 0) -> AbstractContextManager[object]:
        context = self.context
        if context.drafting or context.out is None:
            # Apart from the stored result, which `analyze` gives however a draft of it fares.
            return self.host.working(context.name, ~context.index, 0)
        return self.host.working(context.name, context.index, context.rows - new_rows)

    def create(self, first: Layout) -> Any:
        if "file" in first.attributes and not self.host.is_merged(self.context.name):
            self.context.subject = f"{first.attributes['file']}: "
        if self.host.is_merged(self.spec.input):
            self.context.covers = [number - 1 for number in first.attributes.get("segments", ())]
        return self.spec.type(self.spec.settings, self.context)

    def outcome(self, source: FeedSegment) -> Close:
        """An output ends as its input did, unless the stage failed."""
        close = source.close or Close()
        if not source.layout.fields:
            return Close(Status.SKIPPED, close.reason)
        return self.failure or Close(close.status, close.reason)


class TransformJob(Job):
    def run(self, source: FeedSegment, out: Outlet) -> None:
        """Writes the whole output segment, or the rest of it if `out` has it open."""
        if source.layout.fields:
            with self.guarded():
                self._transform(source, out)
        if out.layout is None:
            out.open(Layout())
        close = self.outcome(source)
        out.close(close.status, close.reason)

    def _transform(self, source: FeedSegment, out: Outlet) -> None:
        with self.working():
            stage = cast(Transform[Any], self.create(source.layout))
            layout = stage.open(source.layout)
        if out.layout is None:
            out.open(layout)
        self.context.rows = made = out.rows if stage.stateless else 0
        for block in follow(self.host.feed(self.spec.input), source, made):
            if block.rows:
                self.context.rows += block.rows
                with self.working(block.rows):
                    result = stage.process(block)
                made = _push_new(out, result, made)
        with self.working():
            result = stage.flush()
        _push_new(out, result, made)


class FitJob(Job):
    def __init__(self, host: Host, name: str, index: int, out: Outlet | None) -> None:
        super().__init__(host, name, index, out)
        self.merges = host.merges(name)
        self.sources: list[FeedSegment] = []
        self._stage: Fit[Any] | None = None

    def suits(self, layout: Layout) -> bool:
        first = self.sources[0].layout
        return (first.fields, first.constants) == (layout.fields, layout.constants)

    def begin(self, source: FeedSegment, index: int) -> None:
        self.sources.append(source)
        if self.merges:
            self.context.covers.append(index)
        if len(self.sources) == 1 and source.layout.fields:
            with self.guarded(), self.working():
                self._stage = stage = self.create(source.layout)
                stage.open(source.layout.replace(segment=SEGMENT) if self.merges else source.layout)

    def update(self, block: Block) -> None:
        if self._stage and not self.failure:
            self.context.rows += block.rows
            block = numbered(block, self.context.covers[-1]) if self.merges else block
            with self.guarded(), self.working(block.rows):
                self._stage.update(block)

    def result(self, *, draft: bool = False) -> Segment:
        """A draft's failure is not kept: more rows may mend it."""
        close = Close() if self.merges and self._stage else self.outcome(self.sources[-1])
        close = self.failure or close
        if self._stage and close.status not in NO_RESULT:
            self.context.drafting = draft
            with self.guarded(), self.working():
                result = self._stage.result()
                layout = self._with_origin(result.layout)
                as_json(layout.attributes)  # So that what cannot be stored fails the stage alone.
                block = layout.conform(result.block) if result.rows else layout.empty()
                self.context.drafting = False
                if result.status != Status.COMPLETE or result.reason:
                    close = Close(result.status, result.reason)
                return Segment(layout, block, close.status, close.reason)
            close, self.failure, self.context.drafting = self.failure or close, None, False
        return Segment(Layout(), Block(), close.status, close.reason)

    def _with_origin(self, layout: Layout) -> Layout:
        """Names the merged segments, and drops inherited attributes that not all of them share."""
        if self.merges:
            first, *rest = (source.layout.attributes for source in self.sources)
            differing = {k for k in first if any(other.get(k) != first[k] for other in rest)}
            shared = {k: v for k, v in layout.attributes.items() if k not in differing}
            layout = dataclasses.replace(layout, attributes=shared)
        if self.context.covers:
            layout = layout.with_attributes(segments=[index + 1 for index in self.context.covers])
        return layout


def write_result(result: Segment, out: Outlet) -> None:
    if out.layout is None:
        out.open(result.layout)
    _push_new(out, result.block, 0)
    out.close(result.status, result.reason)


def _push_new(out: Outlet, block: Block, made: int) -> int:
    """Pushes those rows that the outlet lacks, of a block that follows `made` rows."""
    if made + block.rows > out.rows:
        out.push(block if made == out.rows else block.take(slice(out.rows - made, None)))
    return made + block.rows
