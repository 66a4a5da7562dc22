"""All that a run flagged, and its log."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from benchside.recording.shortfalls import usual_stops
from benchside.report.document import part_of, table
from benchside.report.runs import Run
from benchside.streams import TEXT, Array, Block, Status
from benchside.streams.messages import LOSSES, Level
from benchside.streams.operator import DECISIONS, MARKS, decided, overruled
from benchside.streams.wording import counted, listed
from benchside.views import Part
from benchside.views.kinds import are_components, are_images, are_trials, has_spectra
from benchside.views.panels import Note, Panel, Table

MOST_ROWS = 500
MOST_REASONS = 4
ROUTINE = {Status.CONTINUED, Status.STOPPED}

Rows = Sequence[Sequence[object]]


@dataclass(frozen=True)
class Flag:
    """One kind of thing that was flagged: a sentence for the summary, and each instance."""

    table: Table
    sentence: str
    level: Level = "warning"


def of(run: Run, most: int) -> list[Flag]:
    rows = (flag for stream in run.file for flag in _rows(run, stream, most))
    return [*_segments(run, most), *_events(run, most), *rows, *_decisions(run, most)]


def summary(flags: Sequence[Flag]) -> list[Panel]:
    """The gravest first."""
    notes: list[Panel] = [
        Note(title=f"{flag.table.title}:", caption=flag.sentence, level=flag.level)
        for flag in sorted(flags, key=lambda flag: ("error", "warning", "info").index(flag.level))
    ]
    return notes or [Note(title="Nothing was flagged.")]


def log(run: Run, most: int) -> list[Panel]:
    marks = run.data.table(MARKS)
    marked = [[run.clock(marks["time"][i]), marks["label"][i]] for i in range(marks.rows)]
    told = [[run.clock(e.time_ns), s, e.message] for s, e in run.file.events if e.level == "info"]
    found = (("Marks", ["time", "label"], marked), ("Events", ["time", "stream", "message"], told))
    return [_limited(title, headings, rows, most) for title, headings, rows in found if rows]


def _limited(title: str, headings: Sequence[str], rows: Rows, most: int) -> Table:
    return table(title, headings, rows[:most], part_of(min(most, len(rows)), len(rows)))


def _tally(texts: Counter[str]) -> str:
    is_telling = 1 < len(texts) < texts.total()  # Unless there is one text, or one of each.
    common = [
        f"{text.rstrip('.')} ({count:,})" if is_telling else text.rstrip(".")
        for text, count in texts.most_common(MOST_REASONS)
    ]
    if len(texts) > MOST_REASONS:
        common.append("and others")
    return "; ".join(common) + "."


def _segments(run: Run, most: int) -> Iterator[Flag]:
    """A stage inherits its input's status and note, so those are told once."""
    ends: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    notes: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for stream in (name for name in run.file if name not in (MARKS, DECISIONS)):
        root, usual = run.plan.root(stream), usual_stops(run.file, stream)
        for index, part in enumerate(run.parts(stream)):
            is_own = "segments" not in part.layout.attributes and index < len(run.parts(root))
            name = run.segment_name(root, index) if is_own else "the whole run"
            close = part.close
            if close and close.reason and (close.status, close.reason) not in usual:
                ends[root, close.status, close.reason][name].append(stream)
            if note := part.layout.attributes.get("note"):
                notes[root, "", str(note)][name].append(stream)
    level = _gravity({status for _, status, _ in ends})
    for title, found in (("Not complete", ends), ("Notes on results", notes)):
        rows, reasons = [], Counter[str]()
        for (_, status, reason), by_input in found.items():
            streams = dict.fromkeys(stream for names in by_input.values() for stream in names)
            rows.append([", ".join(streams), status, reason, listed([*by_input], most)])
            reasons[reason] += len(by_input)
        if rows:
            shown = _limited(title, ["streams", "status", "reason", "inputs"], rows, most)
            yield Flag(shown, _tally(reasons), level if found is ends else "warning")


def _gravity(statuses: set[str]) -> Level:
    if statuses & LOSSES:
        return "error"
    return "warning" if statuses - ROUTINE else "info"


def _events(run: Run, most: int) -> Iterator[Flag]:
    events = [(stream, event) for stream, event in run.file.events if event.level != "info"]
    for title, is_refusal in (("Refused files", True), ("Warnings and errors", False)):
        if found := [(s, e) for s, e in events if (e.kind == "refused") == is_refusal]:
            rows = [[run.clock(e.time_ns), s, e.level, e.message] for s, e in found]
            shown = _limited(title, ["time", "stream", "level", "message"], rows, most)
            sentence = f"{len(found):,}, of which the first: " if len(found) > 1 else ""
            serious = any(event.level == "error" for _, event in found)
            yield Flag(shown, sentence + found[0][1].message, "error" if serious else "warning")


def _rows(run: Run, stream: str, most: int) -> Iterator[Flag]:
    """Any stream flags a row by giving it a `reason`."""
    parts, root, decisions = run.parts(stream), run.plan.root(stream), run.data.table(DECISIONS)
    reasons, rows, before = Counter[str](), list[list[object]](), 0
    for index, part in enumerate(parts):
        own, words = _own_reasons(part, run.data.input_of(stream, index)), np.full(part.rows, "")
        if are_trials(part.layout):
            trials = overruled(part.table().replace(reason=own), decisions, stream)
            own, words = trials["reason"], trials["verdict"]
        elif len(own) and "time" in part.layout.fields:
            words = decided(decisions, [root, *run.plan.descendants(root)], part.table()["time"])
        flagged = np.flatnonzero(own != "")
        reasons.update(own[flagged])
        for row in flagged[: most - len(rows)]:
            detail = part.table()["detail"][row] if "detail" in part.layout.fields else ""
            rows.append([_name(run, stream, index, int(row), before), own[row], detail, words[row]])
        before += part.rows
    if reasons:
        what = _what(run, stream, next(part for part in parts if part.rows))
        title = what if what.endswith(f" {stream}") else f"{what} ({stream})"
        shown = table(title, ["which", "reason", "detail", "operator's decision"], rows)
        shown.caption = part_of(len(rows), reasons.total())
        yield Flag(shown, f"{reasons.total():,} of {before:,}. Why: {_tally(reasons)}")


def _own_reasons(part: Part, source: Part | None) -> Array:
    """Without those that it only carries on from its `source`."""
    own = _reasons(part)
    inherited = _reasons(source) if source else own[:0]
    return np.where(own == inherited, "", own) if len(inherited) == len(own) else own


def _reasons(part: Part) -> Array:
    column = part.layout.fields.get("reason")
    return part.table()["reason"] if column and column.dtype == TEXT else np.array([], object)


def _what(run: Run, stream: str, part: Part) -> str:
    if are_trials(part.layout):
        return "Rejected trials"
    if are_components(part.layout):
        return "Unresolved components"
    if "masked" in part.layout.fields and has_spectra(part.layout):
        return "Masked spectra"
    is_camera = any(are_images(p.layout) for p in run.parts(run.plan.root(stream)))
    return "Flagged images" if is_camera else "Flagged rows"


def _name(run: Run, stream: str, index: int, row: int, before: int) -> str:
    """What a reader knows a row by. `before` counts the rows of the earlier segments."""
    part = run.parts(stream)[index]
    fields, values = part.layout.fields, part.table()
    if are_trials(part.layout):
        return f"trial {before + row + 1}"
    for name in ("file", "condition"):
        if name in values:
            return str(values[name][row])
    if part.layout.continuous:
        return f"row {before + row + 1}"
    place = (f"{n} = {values[n][row]:.6g} {fields[n].unit}".strip() for n in "xy" if n in values)
    return ", ".join([run.segment_name(stream, index), f"point {row + 1}", *place])


def _decisions(run: Run, most: int) -> Iterator[Flag]:
    made: Block = run.data.table(DECISIONS)
    if not made.rows:
        return
    names: dict[tuple[str, int], str] = {}
    for stream in set(made["stream"]) & set(run.file):
        before = 0
        for index, part in enumerate(run.parts(stream)):
            times = part.table().get("time", np.array([]))
            for row in np.flatnonzero(np.isin(times, made["row_time"])):
                names[stream, int(times[row])] = _name(run, stream, index, int(row), before)
            before += part.rows
    rows = [
        [run.clock(time), stream, names.get((stream, at), "not in this run"), word or "taken back"]
        for time, stream, at, word in zip(
            *(made[name].tolist() for name in ("time", "stream", "row_time", "value")), strict=True
        )
    ]
    shown = _limited("Operator's decisions", ["time", "stream", "which", "decision"], rows, most)
    yield Flag(shown, f"{counted(made.rows, 'decision')}. The last on each row prevails.", "info")
