"""A batch from start to end."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from pathlib import Path
from queue import Empty, SimpleQueue

from benchside.cli.batch import crew, executors, folder, summary
from benchside.cli.batch.jobs import Job, Outcome
from benchside.cli.batch.planning import Planner
from benchside.cli.terminal import counted_progress, print_line, print_note
from benchside.service import plugins
from benchside.streams import BenchsideError
from benchside.streams.errors import explain

RESUME = "The same command goes on from here."


def run_batch(planner: Planner, processes: int | None, scheduler: str | None) -> bool:
    """Returns whether all went well."""
    out, jobs = planner.out, planner.jobs()
    broken = [reason for plan in planner.plans.values() for reason in plugins.broken_in(plan)]
    for note in (*broken, *_passed_over(planner.passed_over)):
        print_note(note)
    if not jobs:
        raise BenchsideError(f"{planner.root} holds no run, and no file that a driver reads.")
    summary.refuse_foreign(out)
    outcomes: dict[str, Outcome] = {}
    try:
        with (
            folder.claimed(out) as scratch,
            executors.executor_for(scratch, processes, scheduler) as executor,
            counted_progress(len(jobs), "files") as advance,
        ):
            summary.begin(out)
            for job, outcome in _as_done(jobs, executor, scratch):
                outcomes[job.name] = outcome = _published(job, outcome)
                advance(f"{job.name}: {outcome.status}" if outcome.is_bad else "")
    except KeyboardInterrupt:
        raise BenchsideError(f"Stopped at {len(outcomes):,} of {len(jobs):,}. {RESUME}") from None
    done = [(job, outcomes[job.name]) for job in jobs]
    summary.show(done, out)
    print_line(f"Wrote {summary.write(done, out)}")
    return not broken and not any(outcome.is_bad for outcome in outcomes.values())


def _as_done(
    jobs: Sequence[Job], executor: Executor, scratch: Path
) -> Iterator[tuple[Job, Outcome]]:
    pending: dict[Future[Outcome], Job] = {}
    finished = SimpleQueue[Future[Outcome]]()
    waiting = list(reversed(jobs))
    while waiting or pending:
        # One at a time, so that the first results need not wait for the last submission.
        if waiting and finished.empty():
            job = waiting.pop()
            future = executor.submit(crew.attempt, job, scratch)
            pending[future] = job
            future.add_done_callback(finished.put)
            continue
        try:
            future = finished.get(timeout=0.5)  # On Windows, Ctrl-C cannot end an endless wait.
        except Empty:
            continue
        yield pending.pop(future), _outcome(future)


def _outcome(future: Future[Outcome]) -> Outcome:
    try:
        outcome = future.result()
    except CancelledError:
        raise BenchsideError(f"The scheduler has gone. {RESUME}") from None
    except Exception as error:
        if type(error).__name__ != "KilledWorker":
            raise BenchsideError(
                f"A worker cannot run Benchside. Is it installed there? {explain(error)}"
            ) from None
        return Outcome(status="failed", remarks="Several of Dask's workers died while at it.")
    if outcome.is_fatal:
        raise BenchsideError(outcome.remarks)
    return outcome


def _published(job: Job, outcome: Outcome) -> Outcome:
    if not (outcome.result and outcome.is_new):
        return outcome
    try:
        return outcome.model_copy(update={"result": folder.publish(job, outcome.result)})
    except OSError as error:
        remarks = f"{job.result} cannot be written: {error.strerror}."
        return Outcome(status="failed", remarks=remarks)


def _passed_over(files: Sequence[Path]) -> Iterator[str]:
    if kinds := Counter(file.suffix.lower() or "with no suffix" for file in files):
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        yield f"Passed over, since no driver reads them: {listed}."
