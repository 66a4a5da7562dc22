"""The report of one run."""

from collections.abc import Callable
from dataclasses import dataclass

from benchside.report import flags, histology, maps, provenance, vergence
from benchside.report.document import Document, Section, evenly, part_of
from benchside.report.runs import Run
from benchside.streams.errors import explain
from benchside.views import view
from benchside.views.kinds import are_images, are_points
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
        try:
            sections += _source(run, source, options)
        except Exception as error:
            sections.append(Section(source, [_failure(source, error)]))
    if flagged:
        sections.append(Section("Flagged", [flag.table for flag in flagged]))
    if log := flags.log(run, options.most(flags.MOST_ROWS)):
        sections.append(Section("Log", log))
    sections.append(Section("Settings", provenance.settings(run, options.most(flags.MOST_ROWS))))
    return Document(run.file.name or run.name, provenance.facts(run), sections)


def notices(runs: list[Run]) -> list[Panel]:
    applies = any(histology.is_histology(run, source) for run in runs for source in run.sources)
    return [histology.NOTICE] if applies else []


def _source(run: Run, source: str, options: Options) -> list[Section]:
    """A section for the source and its stages, with a part for each map or the like."""
    options.progress(f"Reading {source}")
    streams = [source, *run.plan.descendants(source)]
    parts = run.parts(source)
    filled = [index for index, part in enumerate(parts) if part.rows]
    layout = parts[filled[-1]].layout
    if are_images(layout):
        found = histology.sections(run, source, options.most(histology.MOST_THUMBNAILS))
        found[0].panels += [panel for name in streams[1:] for panel in _view(run, name, {})]
        return found
    if not are_points(layout) or len(parts) == 1:
        return [Section(source, _segment(run, streams, filled[-1], options))]

    first = Section(source, maps.overview(maps.found(run, source), options.most(maps.MOST_MAPS)))
    whole = [n for n in streams if any("segments" in p.layout.attributes for p in run.parts(n))]
    first.panels += [p for n in whole for p in (*_view(run, n, {}), *vergence.extras(run, n))]
    # A map has more to show than a single spectrum, which the overview has drawn.
    most = options.most(MOST_SEGMENTS)
    shown = evenly([index for index in filled if parts[index].rows > 1], most)
    shown += evenly([index for index in filled if parts[index].rows == 1], most - len(shown))
    if sentence := part_of(len(shown), len(filled)):
        first.panels.append(Note(title="In detail below:", caption=sentence))

    sections = [first]
    for index in sorted(shown):
        title = run.segment_name(source, index)
        options.progress(f"Reading {title}")
        if panels := _segment(run, [name for name in streams if name not in whole], index, options):
            sections.append(Section(title, panels, level=2))
    return sections


def _segment(run: Run, streams: list[str], index: int, options: Options) -> list[Panel]:
    source, selection = streams[0], {"segment": str(index)}
    part = run.parts(source)[index]
    if are_points(part.layout):
        one = maps.Map(run, source, index)
        selection |= maps.middle(one)
        # The map, then what explains it, from its clusters back to one point's spectrum.
        own = _view(run, source, selection)
        panels = [panel for panel in own if not isinstance(panel, Lines)]
        panels += [p for stream in reversed(streams[1:]) for p in _view(run, stream, selection)]
        panels += [panel for panel in own if isinstance(panel, Lines)]
        panels += maps.colourings(one, selection, own)
        panels += maps.jung(one) if options.jung else []
    else:
        panels = [p for n in streams for p in (*_view(run, n, selection), *vergence.extras(run, n))]
    return sorted([*panels, *provenance.attributes(part)], key=_place)


def _view(run: Run, stream: str, selection: Selection) -> list[Panel]:
    try:
        panels = view(run.data, stream, selection)
    except Exception as error:
        return [_failure(stream, error)]
    for panel in panels:
        if isinstance(panel, Table) and panel.title in (stream, f"{stream}: each one"):
            panel.items.reverse()  # These list rows, with the newest first.
    return panels


def _failure(stream: str, error: Exception) -> Note:
    """Scripts and plug-ins may store anything. One odd stream must not cost the whole report."""
    return Note(title=stream, caption=f"It cannot be shown. {explain(error)}", level="error")


def _place(panel: Panel) -> int:
    """Notes come first and tables last, so that no figure is left alone in its row."""
    if isinstance(panel, Note):
        return 0
    return 2 if isinstance(panel, Table) else 1
