"""`analyze`: fill a temporary journal, run its stages, and write the file."""

import contextlib
import functools
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from benchside.journal.index import StreamIndex
from benchside.journal.log import LogOutlet, StreamLog
from benchside.journal.plan import EVENTS, Plan
from benchside.journal.run import Journal, RunInfo
from benchside.recording import open_run, write_run
from benchside.recording.checksums import refuse_damaged
from benchside.service import plugins
from benchside.service.hosting import run_stages
from benchside.streams import BenchsideError, Close, Message, Open, Status
from benchside.streams.files import refuse_existing
from benchside.streams.outlet import Memo

Progress = Callable[[str, float | None], None]
"""Is told what is being done, and what share of that is done, if that is known."""


def analyze_files(
    plan: Plan,
    files: Mapping[str, Sequence[Path]],
    path: Path,
    progress: Progress,
    run_id: str = "",
) -> dict[str, str]:
    """`files` are listed by the source that reads them. Returns each stage's last report."""
    info = RunInfo(plan=plan, name=path.stem, started_ns=time.time_ns())
    info.id = run_id or info.id
    with temporary_journal(info, path) as journal:
        for source, paths in files.items():
            out = _Counting(journal.path(source), progress, len(paths))
            plugins.create_driver(plan.sources[source]).read(out.each(paths), out)
            out.log.finish(Status.COMPLETE, "")
        streams = [StreamIndex(journal.path(source)) for source in files]
        if not any(stream.rows for stream in streams):
            refusals = [e.message for s in streams for e in s.events if e.level == "error"]
            raise BenchsideError("\n".join(refusals) or "The input holds no rows.")
        return finish(journal, path, progress)


def analyze_runs(
    plan: Plan, runs: Sequence[Path], path: Path, progress: Progress, run_id: str = ""
) -> dict[str, str]:
    """Copies what earlier runs recorded, and computes the plan's stages from it."""
    with open_run(runs[0]) as first:
        started_ns = round(first.started.timestamp() * 1e9)
        info = RunInfo(plan=plan, name=first.name, metadata=first.metadata, started_ns=started_ns)
    info.id = run_id or info.id
    with temporary_journal(info, path) as journal:
        for earlier in runs:
            progress(f"Reading {earlier.name}", None)
            _copy_sources(earlier, journal)
        roots = {plan.root(stage) for stage in plan.stages}
        if roots and not roots & set(journal.sources()):
            raise BenchsideError(
                f"The configuration's stages read {', '.join(sorted(roots))}, "
                f"but {runs[0]} recorded {', '.join(journal.sources())}."
            )
        return finish(journal, path, progress)


@contextlib.contextmanager
def temporary_journal(info: RunInfo, path: Path) -> Iterator[Journal]:
    """A journal beside the output, since the system's temporary folder is often small."""
    refuse_existing(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".benchside-", dir=path.parent, ignore_cleanup_errors=True
    ) as folder:
        yield Journal(Path(folder), info)


def finish(journal: Journal, path: Path, progress: Progress) -> dict[str, str]:
    sizes: dict[str, list[int]] = {}
    index = functools.cache(StreamIndex)  # No stream is read before it is complete.

    def working(stage: str, segment: int, rows: int) -> contextlib.nullcontext[None]:
        if stage not in sizes:
            source = index(journal.path(journal.info.plan.stages[stage].input))
            sizes[stage] = [0, *itertools.accumulate(s.rows for s in source.segments)]
        progress(stage, (sizes[stage][segment] + rows) / max(1, sizes[stage][-1]))
        return contextlib.nullcontext()

    reports = run_stages(journal, working, index)
    journal.info.ended_ns = journal.info.ended_ns or time.time_ns()
    write_run(journal, path, lambda share: progress(f"Writing {path.name}", share), index)
    return reports


def _copy_sources(path: Path, journal: Journal) -> None:
    refuse_damaged(path)  # Or the damage would get a sound checksum in the new file.
    with open_run(path) as run:
        for stream in run.sources:
            if stream in journal.info.plan.stages:
                raise BenchsideError(f'{path} recorded "{stream}", so no stage can have that name.')
            log = StreamLog(journal.path(stream))
            for segment in run[stream]:
                log.write(Open(segment.layout))
                for block in segment.blocks():
                    log.write(block)
                log.write(Close(segment.status, segment.reason))
        for stream in (*run.sources, ""):
            log = StreamLog(journal.path(stream or EVENTS))
            for event in (event for origin, event in run.events if origin == stream):
                log.write(event)
        journal.info.ended_ns = round(run.ended.timestamp() * 1e9)
        journal.info.end_reason = run.end_reason


class _Counting(LogOutlet):
    """Shows how far a driver has got through its files."""

    def __init__(self, path: Path, progress: Progress, files: int) -> None:
        super().__init__(path, source=True)
        self._progress, self._files, self._begun = progress, files, 0

    def each(self, paths: Sequence[Path]) -> Iterator[Path]:
        for self._begun, path in enumerate(paths):
            yield path

    def _send(self, message: Message, remember: Memo) -> None:
        super()._send(message, remember)
        share = self._begun / self._files if self._files > 1 else None
        self._progress(f"Reading: {self.log.rows:,} rows", share)
