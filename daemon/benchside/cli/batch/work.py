"""Doing one job, unless its result is there already."""

import errno
import itertools
import uuid
from collections.abc import Callable
from pathlib import Path

from benchside.cli.batch.identity import id_of, recipe_of
from benchside.cli.batch.jobs import Job, Outcome
from benchside.cli.batch.outcomes import outcome_of
from benchside.cli.models import rerun_plan
from benchside.journal.plan import Plan
from benchside.recording import open_run
from benchside.recording.checksums import refuse_damaged
from benchside.service import analysis
from benchside.streams import BenchsideError
from benchside.streams.errors import explain


class Unshared(BenchsideError):
    """The worker does not have what the batch was started with."""


def do(job: Job, scratch: Path, progress: analysis.Progress) -> Outcome:
    """Writes only to `scratch`, so a worker that outlives its batch can do no harm."""
    try:
        return _do(job, scratch, progress)
    except OSError as error:
        is_fatal = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remarks = f"{error.filename or job.name}: {error.strerror or error}."
    except Exception as error:
        is_fatal, remarks = isinstance(error, Unshared), explain(error)
    remarks = remarks.replace(str(job.files[0]), job.name)
    return Outcome(status="refused", remarks=remarks, is_fatal=is_fatal)


def _do(job: Job, scratch: Path, progress: analysis.Progress) -> Outcome:
    if not scratch.is_dir():
        raise Unshared(
            f"A worker cannot see {scratch.parents[1]}. Each needs the inputs and the results' "
            "folder under the same paths as here."
        )
    if job.plan and recipe_of(job.plan, job.source) != job.recipe:
        raise Unshared(
            "A worker has another version of Benchside, of a plug-in, or of a file that the "
            "configuration names, than the batch began with. Make them equal, and start it again."
        )
    stamps, notes = _stamps(job), list[str]()
    plan = _plan(job, notes.append)
    run_id = id_of(job, job.recipe or recipe_of(plan, job.source))
    before = _done_before(job, run_id, notes)
    if before and not before.is_bad:
        return before

    made = scratch / uuid.uuid4().hex / job.result.name
    if job.source:
        analysis.analyze_files(plan, {job.source: job.files}, made, progress, run_id)
    else:
        analysis.analyze_runs(plan, job.files, made, progress, run_id)
    if _stamps(job) != stamps:
        raise BenchsideError(f"{job.name} changed while it was being read.")
    with open_run(made) as run:
        outcome = outcome_of(run, notes, is_rerun=not job.source)
    if before and before.remarks == outcome.remarks:  # It has failed in the same way again.
        made.unlink()
        return before
    return outcome.model_copy(update={"is_new": True})


def _plan(job: Job, tell: Callable[[str], None]) -> Plan:
    if job.plan and job.source:
        return job.plan
    with open_run(job.files[0]) as run:
        # A plan that was given has the model in it already.
        return rerun_plan(run, job.plan, None if job.plan else job.model, tell)


def _stamps(job: Job) -> list[tuple[int, int]]:
    for file in job.files:
        if file.is_dir():
            raise BenchsideError(f"The folder {job.name} cannot be read.")
        if file.exists() and not file.is_file():  # Reading a pipe or a device might never end.
            raise BenchsideError(f"{job.name} is not a regular file.")
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, job.files)]


def _done_before(job: Job, run_id: str, notes: list[str]) -> Outcome | None:
    for path in reversed(list(itertools.takewhile(Path.exists, job.results()))):
        try:
            with open_run(path) as run:
                if run.id == run_id:
                    refuse_damaged(path)
                    return outcome_of(run, notes, is_rerun=not job.source)
        except (BenchsideError, OSError):
            continue
    return None
