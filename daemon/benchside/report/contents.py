"""The report of one run."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace

from benchside.report import flags, histology, maps, provenance, vergence
from benchside.report.document import Document, Section, part_of, spread
from benchside.report.runs import Run
from benchside.streams.errors import explain
from benchside.views import images, points, view
from benchside.views.panels import Lines, Note, Panel, Selection, Table

MOST_SEGMENTS = 6


@dataclass(frozen=True)
class Options:
    jung: bool
    full: bool
    progress: Callable[[str], None]

    def most(self, usual: int) -> int:
        return 10**9 if self.full else usual


def describe(run: Run, options: Options) -> Document:
    flagged = flags.of(run, options.most(flags.MOST_ROWS))
    sections = [Section("Summary", [*notices([run]), *flags.summary(flagged)])]
    for source in run.sources:
        sections += _source(run, source, options)
    if flagged:
        sections.append(Section("Flagged", [flag.table for flag in flagged]))
    if log := flags.log(run, options.most(flags.MOST_ROWS)):
        sections.append(Section("Log", log))
    sections.append(Section("Settings", provenance.settings(run, options.most(flags.MOST_ROWS))))
    return Document(run.file.name or run.name, provenance.facts(run), sections)


def notices(runs: list[Run]) -> list[Panel]:
    applies = any(histology.is_histology(run, source) for run in runs for source in run.sources)
    return [histology.NOTICE] * applies


def _source(run: Run, source: str, options: Options) -> list[Section]:
    """A section for the source and its stages, with a part for each map or the like."""
    options.progress(f"Reading {source}")
    streams = [source, *run.plan.descendants(source)]
    parts = run.parts(source)
    filled = [index for index, part in enumerate(parts) if part.rows]
    layout = parts[filled[-1]].layout
    if images.are_images(layout):
        found = histology.sections(run, source, options.most(histology.MOST_THUMBNAILS))
        found[0].panels += [p for name in streams[1:] for p in _view(run, name, {})]
        return found
    if layout.continuous or len(parts) == 1:
        return [Section(source, _segment(run, streams, filled[-1], options))]

    shown = spread(filled, options.most(MOST_SEGMENTS))
    whole = [n for n in streams if any("segments" in p.layout.attributes for p in run.parts(n))]
    first = Section(source, maps.overview(maps.found(run, source), options.most(maps.MOST_MAPS)))
    first.panels += [panel for name in whole for panel in _view(run, name, {})]
    if sentence := part_of(len(shown), len(filled)):
        first.panels.append(Note(title="In detail below:", caption=sentence))
    sections, seen = [first], set[bytes]()
    for index in shown:
        options.progress(f"Reading {run.segment_name(source, index)}")
        panels = _segment(run, [name for name in streams if name not in whole], index, options)
        if not points.are_points(layout):
            # The view of a trace takes in every segment, so it would come again and again.
            keyed = {pickle.dumps(replace(panel, choices=[])): panel for panel in panels}
            panels = [panel for key, panel in keyed.items() if key not in seen]
            seen.update(keyed)
        if panels:
            title = run.segment_name(source, index)
            sections.append(Section(title, panels, level=2))
    return sections


def _segment(run: Run, streams: list[str], index: int, options: Options) -> list[Panel]:
    source, selection = streams[0], {"segment": str(index)}
    panels: list[Panel] = []
    if points.are_points(run.parts(source)[index].layout):
        selection |= maps.middle(run, source, index)
        # The map, then what explains it, from its clusters back to one point's spectrum.
        own = _view(run, source, selection)
        panels += [panel for panel in own if not isinstance(panel, Lines)]
        panels += [p for stream in reversed(streams[1:]) for p in _view(run, stream, selection)]
        panels += [panel for panel in own if isinstance(panel, Lines)]
    else:
        for stream in streams:
            panels += _view(run, stream, selection) + vergence.extras(run, stream)
    panels += maps.colourings(run, source, selection, panels)
    if options.jung:
        panels += maps.jung(maps.Map(run, source, index))
    panels += provenance.attributes(run.parts(source)[index])
    for part in (part for stream in streams for part in run.parts(stream)[index : index + 1]):
        part.forget()
    return sorted(panels, key=_place)


def _view(run: Run, stream: str, selection: Selection) -> list[Panel]:
    """One odd stream must not cost the rest of the report."""
    try:
        panels = view(run.data, stream, selection)
    except Exception as error:
        return [Note(title=stream, caption=f"It cannot be shown. {explain(error)}", level="error")]
    for panel in panels:
        if isinstance(panel, Table):
            panel.items.reverse()  # A view has the newest first.
    return panels


def _place(panel: Panel) -> int:
    """Notes come first and tables last, so that no figure is left alone in its row."""
    return 0 if isinstance(panel, Note) else 2 if isinstance(panel, Table) else 1
