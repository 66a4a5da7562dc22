"""A run's file, described for a terminal."""

from collections import defaultdict

from benchside.cli.terminal import event_line, print_line, print_table
from benchside.processing.classification.wording import describe_label
from benchside.recording import StoredRun, StoredSegment
from benchside.recording.catalogue import input_files
from benchside.recording.shortfalls import usual_stops
from benchside.streams import Status
from benchside.streams.wording import listed

MOST_LISTED = 20


def print_streams(run: StoredRun) -> set[str]:
    """A row for each stream, and a line for each shortfall that no event tells. Returns both."""
    streams = {name: _with_content(run[name]) for name in run}
    print_table(
        ["Stream", "Segments", "Rows", "Holds"],
        (
            [name, len(segments), f"{sum(s.rows for s in segments):,}", _holds(segments)]
            for name, segments in streams.items()
            if segments
        ),
    )
    findings = [(name, text) for name in run.plan.stages for text in _findings(streams[name])]
    for name, text in findings:
        print_line(f"{name}: {text}")
    told = {name: _remarks(run, name) for name in run}
    # An event may begin with the name of its file.
    said = {text for _, e in run.events for text in (e.message, e.message.partition(": ")[2])}
    for name, remarks in told.items():
        stage = run.plan.stages.get(name)
        inherited = {text for _, text in told.get(stage.input, ())} if stage else set()
        for (how, text), where in list(remarks.items())[:MOST_LISTED]:
            if text not in inherited and text not in said:
                which = f" ({listed(where, 3)})" if len(run[name]) > 1 else ""
                print_line(f"{name}{how}{which}: {text}")
    return said | {text for pairs in (findings, *told.values()) for _, text in pairs}


def print_run(run: StoredRun) -> None:
    print_line(f"{run.path}, {run.started:%Y-%m-%d %H:%M:%S} to {run.ended:%Y-%m-%d %H:%M:%S}")
    for key, value in ({"name": run.name} | run.metadata).items():
        if value:
            print_line(f"{key}: {value}")
    if files := input_files(run):
        print_line(f"input: {listed(files, MOST_LISTED)}")
    print_line()
    print_streams(run)
    if run.events:
        print_line()
        for stream, event in run.events:
            print_line(event_line({"stream": stream, **vars(event)}))


def _with_content(segments: list[StoredSegment]) -> list[StoredSegment]:
    return [segment for segment in segments if len(segment)]


def _holds(segments: list[StoredSegment]) -> str:
    """The first one's fields and constants, with their shapes if it is the only one."""
    return ", ".join(
        f"{name}[{'x'.join(map(str, part.shape))}]" if part.shape and len(segments) == 1 else name
        for name, part in segments[0].layout.parts.items()
    )


def _findings(segments: list[StoredSegment]) -> list[str]:
    """What a user looks for first: the number of clusters, or the label of each file."""
    found = []
    for segment in segments:
        about = f"{segment.attributes.get('file', '')}: " if len(segments) > 1 else ""
        if "suggested_k" in segment.attributes:
            found.append(f"{about}{segment.attributes['suggested_k']} clusters suggested")
        elif {"file", "label", "probability", "reason"} <= set(segment):
            rows = (segment[name] for name in ("file", "label", "probability", "reason"))
            found += map(describe_label, *rows)
    if len(found) > MOST_LISTED:
        found[MOST_LISTED:] = [f"and {len(found) - MOST_LISTED:,} more"]
    return found


def _remarks(run: StoredRun, stream: str) -> dict[tuple[str, str], list[str]]:
    """The segments that have each status and reason, or each note."""
    sources, remarks = run[run.plan.root(stream)], defaultdict(list)
    usual = usual_stops(run, stream)
    for index, segment in enumerate(run[stream]):
        about = sources[index].attributes if len(sources) == len(run[stream]) else {}
        how = "" if segment.status == Status.COMPLETE else f" {segment.status}"
        reason = "" if (segment.status, segment.reason) in usual else segment.reason
        for remark in ((how, reason), ("", str(segment.attributes.get("note", "")))):
            if remark[1]:
                remarks[remark].append(str(about.get("file", f"segment {index + 1}")))
    return remarks
