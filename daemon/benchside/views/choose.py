"""Which view suits a stream."""

from benchside.streams import Layout, Status
from benchside.views import images, matches, monitoring, points, results, tables, traces, trials
from benchside.views.panels import Choice, Note, Panel, Selection, chosen
from benchside.views.parts import Part, RunData
from benchside.views.shots import are_images

MOST_SEGMENTS_OFFERED = 200


def view(run: RunData, stream: str, selection: Selection) -> list[Panel]:
    """The panels for `stream`. Some take in what the stages downstream have made of it."""
    parts = run.parts(stream)
    index = _segment(run, stream, selection)
    if index is None:
        return []
    part = parts[index]
    panels = _panels(run, stream, index, selection) if part.rows else []
    if matches.are_matches(part.layout):
        panels += matches.view(part.layout, stream)
    else:
        panels += results.constants(run, stream, index, selection)
    for panel in panels:
        panel.provisional |= part.provisional
    if (
        stream not in run.plan.stages
        and panels
        and points.are_points(part.layout)
        and len(parts) > 1
    ):
        offered = list(enumerate(parts))[-MOST_SEGMENTS_OFFERED:]
        names = {
            str(i): str(p.layout.attributes.get("file", f"segment {i + 1}")) for i, p in offered
        }
        panels[0].choices.insert(
            0, Choice("segment", "Show", {"": "the latest"} | names, selection.get("segment", ""))
        )
    return [*_notes(run, stream, index, part), *panels]


def _segment(run: RunData, stream: str, selection: Selection) -> int | None:
    """The source's chosen or latest segment, and for a stage its result for that one."""
    parts, sources = run.parts(stream), run.parts(run.plan.root(stream))
    if not parts or not sources:
        return None
    if points.are_points(sources[-1].layout):
        part = run.result(stream, chosen(selection, "segment", len(sources), len(sources) - 1))
        return parts.index(part) if part else None
    with_news = [i for i, part in enumerate(parts) if part.rows or not part.layout.fields]
    return with_news[-1] if with_news else len(parts) - 1


def _panels(run: RunData, stream: str, index: int, selection: Selection) -> list[Panel]:
    layout = run.parts(stream)[index].layout
    if monitoring.is_monitored(layout):
        return monitoring.view(run.parts(stream)[index], stream, live=run.live)
    if trials.are_components(layout):
        return trials.components(run.parts(stream)[index])
    if trials.are_trials(layout):
        return trials.view(run, stream, selection)
    if _is_shown_with_source(run, stream, layout):
        return []
    if are_images(layout):
        return images.view(run, stream, selection)
    if points.are_points(layout):
        return points.view(run, stream, index, selection)
    if traces.are_events(layout):
        return tables.view(run, stream, index)
    return traces.view(run, stream, index) or tables.view(run, stream, index)


def _is_shown_with_source(run: RunData, stream: str, layout: Layout) -> bool:
    """Results for each point colour their map, and those for each image go beside it."""
    if stream not in run.plan.stages:
        return False
    source = run.parts(run.plan.root(stream))[-1].layout
    if are_images(source):
        return not are_images(layout) and "time" in layout.fields
    if points.are_points(source):
        return "time" in layout.fields
    return traces.are_events(layout) and bool(traces.channels(source))


def _notes(run: RunData, stream: str, index: int, part: Part) -> list[Panel]:
    """How far to trust it, unless the stream's input has said the same."""

    def remarks(part: Part) -> list[str]:
        close = part.close
        usual = close is None or close.status in (Status.CONTINUED, Status.STOPPED)
        too_few = part.layout.attributes.get("too_few", {}).items()
        return [
            str(part.layout.attributes.get("note", "")),
            *(f"No components of {kind}, with {n} clean trials." for kind, n in too_few),
            "" if usual or not close else close.reason,
        ]

    stage = run.plan.stages.get(stream)
    told = (
        [text for p in run.parts(stage.input)[index : index + 1] for text in remarks(p)]
        if stage
        else []
    )
    failed = part.close is not None and part.close.status == Status.FAILED
    return [
        Note(title=stream, caption=text, level="error" if failed else "warning", size="wide")
        for text in remarks(part)
        if text and text not in told
    ]
