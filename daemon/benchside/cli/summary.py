"""A run's file, described for a terminal."""

from collections import Counter

from benchside.cli.terminal import print_events, print_line, print_table
from benchside.recording import StoredRun, StoredSegment
from benchside.recording.catalogue import input_files
from benchside.streams import Status

MOST_LISTED = 20


def print_streams(run: StoredRun) -> None:
    """A row for each stream, and a line for each way in which its segments fell short."""
    streams = {name: _with_content(run[name]) for name in run}
    print_table(
        ["Stream", "Segments", "Rows", "Holds"],
        (
            [name, len(segments), f"{sum(s.rows for s in segments):,}", _holds(segments[0])]
            for name, segments in streams.items()
            if segments
        ),
    )
    told: dict[str, set[str]] = {}
    for name in run:
        shortfalls = Counter((s.status, s.reason) for s in run[name] if s.reason)
        told[name] = {reason for _, reason in shortfalls}
        inherited = told.get(run.plan.stages[name].input, ()) if name in run.plan.stages else ()
        for (status, reason), count in shortfalls.most_common(MOST_LISTED):
            if reason not in inherited:
                how = "" if status == Status.COMPLETE else f" {status}"
                print_line(f"{name}{how}{f' ({count} segments)' if count > 1 else ''}: {reason}")


def print_run(run: StoredRun) -> None:
    print_line(f"{run.path}, {run.started:%Y-%m-%d %H:%M:%S} to {run.ended:%Y-%m-%d %H:%M:%S}")
    for key, value in ({"name": run.name} | run.metadata).items():
        if value:
            print_line(f"{key}: {value}")
    if files := input_files(run):
        more = f" and {len(files) - MOST_LISTED:,} more" if len(files) > MOST_LISTED else ""
        print_line(f"input: {', '.join(files[:MOST_LISTED])}{more}")
    print_line()
    print_streams(run)
    if run.events:
        print_line()
        print_events([{"stream": stream, **vars(event)} for stream, event in run.events])


def _with_content(segments: list[StoredSegment]) -> list[StoredSegment]:
    return [segment for segment in segments if len(segment)]


def _holds(segment: StoredSegment) -> str:
    layout = segment.layout
    shapes = {name: column.shape for name, column in layout.fields.items()}
    shapes |= {name: constant.value.shape for name, constant in layout.constants.items()}
    return ", ".join(
        f"{name}[{'x'.join(map(str, shape))}]" if shape else name for name, shape in shapes.items()
    )
