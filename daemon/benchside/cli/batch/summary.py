"""The table that ends a batch: a row for each input, printed and as CSV."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchside.cli.batch.jobs import Job, Outcome
from benchside.cli.terminal import print_line, show_unwrapped, table
from benchside.recording.spreadsheets import write_csv
from benchside.streams import BenchsideError

NAME = "summary.csv"
HEADINGS = ("input", "status", "result", "rows", "finding", "probability", "remarks")
MOST_SHOWN = 40

Done = Sequence[tuple[Job, Outcome]]


def is_summary(path: Path) -> bool:
    if path.name != NAME or not path.is_file():
        return False
    with path.open("rb") as file:
        return ",".join(HEADINGS).encode() in file.readline(1000)


def refuse_foreign(out: Path) -> None:
    if (out / NAME).exists() and not is_summary(out / NAME):
        raise BenchsideError(f"{out / NAME} is not a batch's, and is never overwritten. Move it.")


def begin(out: Path) -> None:
    """An empty table marks the folder as a batch's, and cannot be taken for this one's outcome."""
    write([], out)


def write(done: Done, out: Path) -> Path:
    write_csv(out / NAME, [HEADINGS, *(_row(*pair, out) for pair in done)], replace=True)
    return out / NAME


def show(done: Done, out: Path) -> None:
    """Of a long table, only the bad rows. They come last, where they are seen."""
    bad = [pair for pair in done if pair[1].is_bad]
    good = [pair for pair in done if not pair[1].is_bad] if len(done) <= MOST_SHOWN else []
    if rows := [_row(job, outcome, out) for job, outcome in (*good, *bad)]:
        filled = [i for i in range(len(HEADINGS)) if any(row[i] != "" for row in rows)]
        headings = [HEADINGS[i].capitalize() for i in filled]
        show_unwrapped(table(headings, ([row[i] for i in filled] for row in rows)))
    counts = Counter(outcome.status for _, outcome in done)
    line = f"{len(done):,} in all: " + ", ".join(f"{n:,} {s}" for s, n in counts.most_common())
    if before := sum(bool(outcome.result) and not outcome.is_new for _, outcome in done):
        line += f". Done before: {before:,}"
    print_line(f"{line}.")
    if beside := [o.result for j, o in done if o.result and o.result != j.result]:
        print_line(
            f"Named like {beside[0].name}, since a file from other data or settings has the plain "
            f"name: {len(beside):,}."
        )


def _row(job: Job, outcome: Outcome, out: Path) -> list[object]:
    result = outcome.result and outcome.result.relative_to(out).as_posix()
    remarks = outcome.remarks.replace(f"{job.name}: ", "")
    cells = {**dict(outcome), "input": job.name, "result": result, "remarks": remarks}
    return ["" if cells[heading] is None else cells[heading] for heading in HEADINGS]
