"""The report of several runs."""

from collections.abc import Sequence
from dataclasses import replace

from benchside.report import flags, histology, maps, provenance, vergence
from benchside.report.contents import Options, notices
from benchside.report.document import Document, Section, table
from benchside.report.runs import Run
from benchside.streams.wording import counted
from benchside.views.panels import Panel
from benchside.views.shots import Shots


def compare(runs: list[Run], options: Options) -> Document:
    options.progress("Reading the runs")
    found = [one for run in runs for one in _maps(run)]
    cameras = [
        (f"{run.name}, {source}" if len(run.sources) > 1 else run.name, taken)
        for run in runs
        for source in run.sources
        if (taken := list(Shots(run.data, source)))
    ]
    flagged = [
        [run.name, flag.table.title, flag.sentence] for run in runs for flag in flags.of(run, 0)
    ]
    caption = "Each run's own report lists them one by one." if flagged else "Nothing."
    sections = [
        Section("Runs", [*notices(runs), _runs(runs), provenance.differences(runs)]),
        Section("Maps and spectra", maps.overview(found, options.most(maps.MOST_MAPS))),
        *(Section(one.name, maps.jung(one), level=2) for one in found if options.jung),
        Section("Images", histology.counts(cameras) if cameras else []),
        Section("Vergence", vergence.compare(runs)),
        Section("Flagged", [table("In each run", ["run", "what", "why"], flagged, caption)]),
    ]
    facts = {
        "First started": f"{min(run.file.started for run in runs):%F %T UTC%z}",
        "Last ended": f"{max(run.file.ended for run in runs):%F %T UTC%z}",
    }
    title = f"{counted(len(runs), 'run')} compared"
    return Document(title, [*facts.items()], [section for section in sections if section.panels])


def _maps(run: Run) -> list[maps.Map]:
    found = [one for source in run.sources for one in maps.found(run, source)]
    return [replace(m, called=f"{run.name}: {m.name}" if found[1:] else run.name) for m in found]


def _runs(runs: Sequence[Run]) -> Panel:
    keys = list(dict.fromkeys(key for run in runs for key in run.file.metadata))
    rows = (
        [
            run.name,
            run.file.name if run.file.name != run.name else "",
            f"{run.file.started:%F %H:%M}",
            provenance.duration(run),
            *(run.file.metadata.get(key, "") for key in keys),
            ", ".join(f"{source} {run.rows(source):,}" for source in run.sources),
        ]
        for run in runs
    )
    return table("Each run", ["run", "name", "started", "duration", *keys, "rows"], rows)
