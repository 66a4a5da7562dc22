"""Trials cut from a signal, and the operator's verdicts on them."""

from collections import Counter

import numpy as np

from benchside.streams import Block, Layout
from benchside.streams.operator import ACCEPT, DECISIONS, REJECT, overruled
from benchside.views import colours, tables
from benchside.views.axes import axis_of, padded_range, plain_range
from benchside.views.panels import (
    Decision,
    Item,
    Lines,
    Note,
    Panel,
    Selection,
    Series,
    Table,
    chosen,
    label,
)
from benchside.views.parts import RunData

MOST_TRIALS = 400
MEASURES = ("amplitude", "latency", "peak_velocity", "gain")


def view(run: RunData, stream: str, selection: Selection) -> list[Panel]:
    parts = run.alike(stream)
    layout = parts[-1].layout
    rows = Block.concatenate([p.reduced("all", list(layout.fields), lambda b: b) for p in parts])
    rows = overruled(rows, run.table(DECISIONS), stream)
    kinds = rows.get("condition", rows.get("label", np.full(rows.rows, "", object)))
    rows, accepted = rows.replace(kind=kinds, number=np.arange(rows.rows)), rows["accepted"]
    picked = chosen(selection, "trial", rows.rows, rows.rows - 1 if run.live else -1)
    shades = {kind: colours.colour(i) for i, kind in enumerate(sorted(set(kinds[accepted])))}
    recent = rows.take(slice(-MOST_TRIALS, None))
    panels = [_count(run, stream, rows), _overlay(stream, layout, recent, shades, picked)]
    panels.append(_list(run, stream, layout, recent, picked))
    if recent.rows < rows.rows:
        for panel in panels[1:]:
            panel.caption = f"The last {recent.rows} of {rows.rows:,} trials."
    # Responses that were each scaled to the step all have one amplitude, and make no sequence.
    if "peak_velocity" in rows and len(set(np.abs(rows["amplitude"][accepted]).round(2))) > 1:
        panels.append(_main_sequence(stream, layout, rows.take(accepted), shades))
    return panels


def _count(run: RunData, stream: str, rows: Block) -> Panel:
    settings = (run.plan.stages[name].settings for name in run.plan.descendants(stream))
    needed = next((s["min_trials"] for s in settings if "min_trials" in s), None)
    clean = Counter(rows["kind"][rows["accepted"]]) or Counter({"": 0})
    goal = f" ({needed} needed for components)" if needed else ""
    why = Counter(rows["reason"][~rows["accepted"]]).most_common()
    rejected = f" Rejected: {', '.join(f'{reason} {n}' for reason, n in why)}." if why else ""
    if "per response" in list(rows.get("scaling", ())):
        rejected += " With no calibration, each response is scaled to the step."
    return Note(
        title=f"{stream}: clean so far{goal}" if run.live else f"{stream}: clean",
        headline=" · ".join(f"{n} {kind}".strip() for kind, n in sorted(clean.items())),
        caption=f"{rows.rows} trials in all.{rejected}",
        share=min(1, min(clean.values()) / needed) if needed and run.live else None,
        size="wide",
    )


def _overlay(
    stream: str, layout: Layout, rows: Block, shades: dict[str, str], picked: int
) -> Panel:
    curves, series, named = rows[layout.signal], [], set()
    for row in np.argsort(rows["accepted"], kind="stable"):
        kind, is_clean = rows["kind"][row], rows["accepted"][row]
        name = (kind or "accepted") if is_clean else "rejected"
        shade = shades[kind] if is_clean else colours.GREY
        series.append(Series("" if name in named else name, curves[row], shade, "thin"))
        named.add(name)
    for row in np.flatnonzero(rows["number"] == picked):
        why = "" if rows["accepted"][row] else f": {rows['reason'][row]}"
        series.append(Series(f"trial {picked + 1}{why}", curves[row], colours.INK, "bold"))
    x, x_label = axis_of(layout, layout.signal)
    return Lines(
        title=f"{stream}: overlaid",
        x=x,
        x_label=x_label,
        y_label=label(layout.signal, layout.fields[layout.signal].unit),
        series=series,
        # A blink would flatten all the others.
        y_range=padded_range(curves[rows["accepted"]]) or plain_range(curves),
    )


def _list(run: RunData, stream: str, layout: Layout, rows: Block, picked: int) -> Panel:
    measures = {name: layout.fields[name] for name in MEASURES if name in layout.fields}
    measures = {name: c for name, c in measures.items() if np.isfinite(rows[name]).any()}
    items = []
    for row in reversed(range(rows.rows)):
        number, verdict = int(rows["number"][row]), rows["verdict"][row]
        cells = [tables.cell(name, column, rows[name][row]) for name, column in measures.items()]
        decision = Decision(stream, int(rows["time"][row]), (ACCEPT, REJECT), verdict)
        items.append(
            Item(
                [str(number + 1), rows["kind"][row], _outcome(rows, row), *cells],
                flagged=not rows["accepted"][row],
                selected=number == picked,
                select=("trial", str(number)),
                decision=decision if run.live else None,
            )
        )
    headings = ["#", "condition", "verdict", *(label(n, c.unit) for n, c in measures.items())]
    return Table(title=f"{stream}: each one", size="double", headings=headings, items=items)


def _outcome(rows: Block, row: int) -> str:
    verdict, reason = rows["verdict"][row], rows["reason"][row]
    if rows["accepted"][row]:
        return "accepted by the operator" if verdict == ACCEPT else "accepted"
    detail = rows["detail"][row] if "detail" in rows and not verdict else ""
    return f"rejected: {reason} ({detail})" if detail else f"rejected: {reason}"


def _main_sequence(stream: str, layout: Layout, rows: Block, shades: dict[str, str]) -> Panel:
    speeds = np.abs(rows["peak_velocity"])
    return Lines(
        title=f"{stream}: main sequence",
        x=np.abs(rows["amplitude"]),
        x_label=label("amplitude", layout.fields["amplitude"].unit),
        y_label=label("peak_velocity", layout.fields["peak_velocity"].unit),
        series=[
            Series(kind, np.where(rows["kind"] == kind, speeds, np.nan), shade, "dots")
            for kind, shade in shades.items()
        ],
    )
