"""Which view suits a stream."""

from benchside.streams import Layout, Status
from benchside.views import (
    images,
    kinds,
    matches,
    monitoring,
    points,
    results,
    tables,
    traces,
    trials,
)
from benchside.views.components import components
from benchside.views.panels import Choice, Note, Panel, Selection, chosen
from benchside.views.parts import Part, RunData

MOST_SEGMENTS_OFFERED = 200


def view(run: RunData, stream: str, selection: Selection) -> list[Panel]:
    """The panels for `stream`. Some take in what the stages downstream have made of it."""
    parts = run.parts(stream)
    index = _segment(run, stream, selection)
    if index is None:
        return []
    part = parts[index]
    panels = _panels(run, stream, index, selection) if part.rows else []
    if kinds.are_matches(part.layout):
        panels += matches.view(part.layout, stream)
    else:
        panels += results.constants(run, stream, index, selection)
    for panel in panels:
        panel.provisional |= part.provisional
    is_source = stream not in run.plan.stages
    if panels and is_source and len(parts) > 1 and kinds.are_points(part.layout):
        panels[0].choices.insert(0, _segment_choice(run, stream, selection))
    return [*_notes(run, stream, index), *panels]


def _segment_choice(run: RunData, stream: str, selection: Selection) -> Choice:
    offered = range(len(run.parts(stream)))[-MOST_SEGMENTS_OFFERED:]
    names = {str(index): run.segment_name(stream, index) for index in offered}
    return Choice("segment", "Show", {"": "the latest"} | names, selection.get("segment", ""))


def _segment(run: RunData, stream: str, selection: Selection) -> int | None:
    """The source's chosen or latest segment, and for a stage its result for that one."""
    parts, sources = run.parts(stream), run.parts(run.plan.root(stream))
    if not parts or not sources:
        return None
    if kinds.are_points(sources[-1].layout):
        part = run.result(stream, chosen(selection, "segment", len(sources), len(sources) - 1))
        return parts.index(part) if part else None
    with_news = [i for i, part in enumerate(parts) if part.rows or not part.layout.fields]
    return with_news[-1] if with_news else len(parts) - 1


def _panels(run: RunData, stream: str, index: int, selection: Selection) -> list[Panel]:
    layout = run.parts(stream)[index].layout
    if kinds.is_monitored(layout):
        return monitoring.view(run.parts(stream)[index], stream, live=run.live)
    if kinds.are_components(layout):
        return components(run.parts(stream)[index])
    if kinds.are_trials(layout):
        return trials.view(run, stream, selection)
    if _is_shown_with_source(run, stream, layout):
        return []
    if kinds.are_images(layout):
        return images.view(run, stream, selection)
    if kinds.are_points(layout):
        return points.view(run, stream, index, selection)
    if kinds.are_events(layout):
        return tables.view(run, stream, index)
    return traces.view(run, stream, index) or tables.view(run, stream, index)


def _is_shown_with_source(run: RunData, stream: str, layout: Layout) -> bool:
    """Results for each point colour their map, and those for each image go beside it."""
    if stream not in run.plan.stages:
        return False
    source = run.parts(run.plan.root(stream))[-1].layout
    if kinds.are_images(source):
        return not kinds.are_images(layout) and "time" in layout.fields
    if kinds.are_points(source):
        return "time" in layout.fields
    return kinds.are_events(layout) and bool(traces.channels(source))


def _notes(run: RunData, stream: str, index: int) -> list[Panel]:
    """How far to trust it, unless the stream's input has said the same."""
    part, before = run.parts(stream)[index], run.input_of(stream, index)
    told = _remarks(before) if before else []
    failed = part.close is not None and part.close.status == Status.FAILED
    return [
        Note(title=stream, caption=text, level="error" if failed else "warning", size="wide")
        for text in _remarks(part)
        if text and text not in told
    ]


def _remarks(part: Part) -> list[str]:
    remarks = [str(part.layout.attributes.get("note", ""))]
    for condition, count in part.layout.attributes.get("too_few", {}).items():
        remarks.append(f"No components of {condition}, with {count} clean trials.")
    if part.close and part.close.status not in (Status.CONTINUED, Status.STOPPED):
        remarks.append(part.close.reason)
    return remarks
