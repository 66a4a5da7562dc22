"""A result in one row: how it went, what was found, and how far to trust that."""

from collections import Counter
from typing import Literal

from benchside.cli.batch.jobs import Outcome
from benchside.journal.plan import OPERATOR_STREAMS
from benchside.recording import StoredRun, StoredSegment
from benchside.streams import Status

MOST_REMARKS = 3
CLUSTERS = ("fuzzy_cmeans", "kmeans", "apply_chain")


def outcome_of(run: StoredRun, notes: list[str], *, is_rerun: bool) -> Outcome:
    """What befell an earlier run's sources is no news when it is analyzed again."""
    stages = [(name, segment) for name in run.plan.stages for segment in run[name]]
    sources = [name for name in run.sources if name not in OPERATOR_STREAMS]
    events = [event for stream, event in run.events if stream in run.plan.stages or not is_rerun]
    labelled = _results(run, "classify")
    failures = [(name, s.reason) for name, s in stages if s.status == Status.FAILED]
    errors = [event.message for event in events if event.kind == "refused"]
    warnings = [event.message for event in events if event.level != "info"]
    warnings += [s.attributes["note"] for s in _results(run, *CLUSTERS) if "note" in s.attributes]
    warnings += [reason for s in labelled for reason in dict.fromkeys(s["reason"]) if reason]
    skips = [(name, s.reason) for name, s in stages if s.status == Status.SKIPPED and s.reason]

    first_to_say: dict[str, str] = {}  # Stages downstream repeat the reason.
    for name, reason in (*failures, *skips):
        first_to_say.setdefault(reason, f"{name}: {reason}")
    remarks: list[str] = []
    for text in (*errors, *first_to_say.values(), *warnings, *notes):
        if not any(text in earlier for earlier in remarks):
            remarks.append(text)
    if len(remarks) > MOST_REMARKS:
        remarks[MOST_REMARKS:] = [f"And {len(remarks) - MOST_REMARKS:,} more."]
    is_one_label = sum(segment.rows for segment in labelled) == 1 and labelled[0]["label"][0]
    status: Literal["ok", "warning"] = "warning" if warnings else "ok"
    return Outcome(
        status="failed" if failures or errors else status,
        result=run.path,
        rows=sum(segment.rows for name in sources for segment in run[name]),
        finding=_labels(labelled) or _finding(run),
        probability=round(float(labelled[0]["probability"][0]), 4) if is_one_label else None,
        remarks=" ".join(remarks),
    )


def _labels(segments: list[StoredSegment]) -> str:
    counts = Counter[str]()
    for segment in segments:
        for label, reason in zip(segment["label"], segment["reason"], strict=True):
            counts["unfamiliar" if label and reason else label or "no label"] += 1
    if counts.total() == 1:
        return str(*counts)
    return ", ".join(f"{count:,} {label}" for label, count in counts.most_common())


def _finding(run: StoredRun) -> str:
    if trials := _results(run, "vergence_trials"):
        accepted = sum(int(segment["accepted"].sum()) for segment in trials)
        return f"{accepted:,} of {sum(segment.rows for segment in trials):,} trials accepted"
    counts = sorted({segment.attributes["suggested_k"] for segment in _results(run, *CLUSTERS)})
    return f"{' or '.join(map(str, counts))} clusters" if counts else ""


def _results(run: StoredRun, *types: str) -> list[StoredSegment]:
    names = [name for name, stage in run.plan.stages.items() if stage.type in types]
    return [segment for name in names for segment in run[name] if segment.rows]
