"""Where a run came from: its times, streams, inputs, settings and versions."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from benchside.report.document import Listing, part_of, table
from benchside.report.runs import Run
from benchside.views import Part
from benchside.views.panels import Panel, Table

PINNED = "pinned"
"""The setting in which a `function` stage keeps its code."""


def facts(run: Run) -> list[tuple[str, str]]:
    file = run.file
    size_mb = file.path.stat().st_size / 1e6
    own = {
        "Started": f"{file.started:%F %T UTC%z}",
        "Ended": f"{file.ended:%F %T}, after {duration(run)}. {file.end_reason}",
        "File": f"{file.path.name}, {size_mb:,.1f} MB",
        "Run ID": file.id,
    }
    return [*own.items(), *((key, str(value)) for key, value in file.metadata.items())]


def duration(run: Run) -> str:
    return str(timedelta(seconds=round((run.file.ended - run.file.started).total_seconds())))


def _streams(run: Run) -> Panel:
    rows = []
    for name in (n for s in run.file.sources for n in (s, *run.plan.descendants(s))):
        made = run.plan.sources.get(name) or run.plan.stages.get(name)
        ends = Counter(part.close.status for part in run.parts(name) if part.close)
        if made or run.rows(name):
            how = [made.type, made.input] if made else ["", ""]
            segments = ", ".join(f"{count:,} {status}" for status, count in ends.items())
            rows.append([name, *how, f"{run.rows(name):,}", segments])
    return table("Streams", ["stream", "type", "input", "rows", "segments"], rows)


def settings(run: Run, most: int) -> list[Panel]:
    parts = run.plan.sources | run.plan.stages
    rows = [
        [name, part.type, _written({k: v for k, v in part.settings.items() if k != PINNED})]
        for name, part in parts.items()
    ]
    inputs = list(dict.fromkeys(_inputs(run)))
    versions = run.file.versions
    panels: list[Panel] = [
        _streams(run),
        table("In force", ["stream", "type", "settings"], rows, "With the defaults filled in."),
        table("Versions", list(versions), [list(versions.values())], "Those that wrote the run."),
    ]
    if inputs:
        caption = part_of(min(most, len(inputs)), len(inputs))
        panels.append(table("Inputs", ["file", "SHA-256"], inputs[:most], caption))
    if run.plan.text:
        panels.append(Listing(title="Configuration", caption="As written.", text=run.plan.text))
    for name, stage in run.plan.stages.items():
        if stage.type == "function":
            code = stage.settings[PINNED]["code"]
            panels.append(Listing(title=f"Code of {name}", caption="As it was run.", text=code))
    return [panel for panel in panels if not isinstance(panel, Table) or panel.items]


def attributes(part: Part) -> list[Panel]:
    """What came with a source's segment, such as the instrument's header."""
    given = {k: v for k, v in part.layout.attributes.items() if k not in ("file", "sha256", "kind")}
    header = given.pop("header") if isinstance(given.get("header"), dict) else {}
    text = _written(given | header)
    return [table("Header", [""], [[text]])] if text else []


def differences(runs: Sequence[Run]) -> Panel:
    """Results compare only as far as they were computed alike."""
    values: dict[str, dict[str, list[str]]] = {}
    for run in runs:
        found = {f"{library} version": v for library, v in run.file.versions.items()}
        for name, stage in run.plan.stages.items():
            given = {"type": stage.type, "input": stage.input, **stage.settings}
            for part in run.parts(name)[-1:]:
                given["model SHA-256"] = part.layout.attributes.get("model_sha256")
            found |= {f"{name}: {key}": _text(value) for key, value in given.items()}
        for key, value in found.items():
            values.setdefault(key, {}).setdefault(value, []).append(run.name)
    rows = [
        [key, value, ", ".join(names)]
        for key, by_value in values.items()
        for value, names in by_value.items()
        if len(by_value) > 1
    ]
    caption = "" if rows else "None: stages of the same name have the same settings and versions."
    return table("Differences in analysis", ["setting", "value", "runs"], rows, caption)


def _written(settings: dict[str, Any]) -> str:
    return ",  ".join(f"{key}\N{NBSP}=\N{NBSP}{_text(value)}" for key, value in settings.items())


def _text(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)


def _inputs(run: Run) -> Iterator[tuple[str, str]]:
    for part in (part for stage in run.plan.stages for part in run.parts(stage)):
        if "model_sha256" in (attributes := part.layout.attributes):
            yield str(attributes.get("model")), str(attributes["model_sha256"])
    for part in (part for source in run.sources for part in run.parts(source)):
        if "file" in (attributes := part.layout.attributes):
            yield str(attributes["file"]), str(attributes.get("sha256", ""))
        elif {"file", "sha256"} <= part.layout.fields.keys():
            yield from zip(part.table()["file"], part.table()["sha256"], strict=True)
