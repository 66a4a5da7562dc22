"""Taking charge of a journal that another hub left, whatever has happened to it."""

import contextlib
import time
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from benchside.hub.run import Run
from benchside.journal.folders import Folders
from benchside.journal.plan import EVENTS, Plan
from benchside.journal.records import DamagedRecord
from benchside.journal.repair import repair, set_aside
from benchside.journal.run import DESCRIPTION, SPARE, Journal, RunInfo, read_description
from benchside.streams import Event, Status
from benchside.streams.validation import valid_part

UNSYNCED = "What came last in this run was lost before it reached the disk."

Damage = list[tuple[str, Event]]
"""What was found wrong, by stream. The run's journal has been given these events."""


def journal_numbers(folders: Folders) -> list[int]:
    """Without a folder that a hub only began to make, which the next run will use."""
    files = (
        path for name in (DESCRIPTION, "stream.*") for path in folders.journals.glob(f"*/{name}")
    )
    return sorted({int(path.parent.name) for path in files if path.parent.name.isdecimal()})


def is_described(folder: Path) -> bool:
    return bool(_readable(folder / DESCRIPTION))


def load_run(folder: Path, plan: Plan, session: int, *, is_damaged: bool) -> tuple[Run, Damage]:
    """A run that is of another `session`, or damaged, is repaired and marked as recovered."""
    folders = Folders(plan.recording.folder)
    aside = folders.damaged / folder.name
    try:
        journal, problem = Journal.load(folder), ""
    except (FileNotFoundError, DamagedRecord, ValidationError):
        journal, problem = _salvage(folder, aside, plan)
    is_ours = journal.info.session == session
    if is_ours and not problem and not is_damaged:
        with contextlib.suppress(DamagedRecord):
            return Run(journal), []
    # After a power cut a stage may be ahead of its source, so only sources are trusted.
    found = [
        (name, repair(path := journal.path(name), aside / path.name)) for name in journal.sources()
    ]
    damage = [(name, event) for name, event in found if event]
    journal.info.recovered, journal.info.recomputed = True, False
    run = Run(journal)
    run.was_damaged = is_ours
    if problem:
        run.log(EVENTS).write(event := Event(time.time_ns(), "error", "damaged", problem))
        damage.append(("", event))
    journal.update(session=session)
    return run, damage


def close_superseded(runs: list[Run], plan: Plan) -> None:
    """Ends the streams of recovered runs that no writer can go on with.

    A power cut can take the end of one run and spare the start of the next.
    """
    for place, run in enumerate(runs):
        for name, log in run.sources.items() if run.info.recovered else ():
            later = (other.logs[name] for other in runs[place + 1 :] if name in other.logs)
            if name in plan.stages:
                log.interrupt(Status.ABANDONED, "Its source has left the configuration.")
            elif not log.ended and any(stream.segments for stream in later):
                if not log.open_segment:
                    log.write(Event(time.time_ns(), "error", "outage", UNSYNCED))
                log.finish(Status.ABANDONED, UNSYNCED)


def _salvage(folder: Path, aside: Path, plan: Plan) -> tuple[Journal, str]:
    """Also says what had to be given up."""
    # With no stages, no file is taken for a result that may be deleted and computed again.
    bare = Plan(recording=plan.recording).model_dump()
    least = {"number": int(folder.name), "plan": bare, "started_ns": time.time_ns()}
    if stored := _readable(folder / DESCRIPTION):
        problem = ""
    elif stored := _readable(folder / SPARE):
        problem = "Its description was damaged, so the time and reason of its end are not known."
    else:
        problem = "Its description was lost, with its name, metadata and configuration."
    info, invalid = valid_part(RunInfo, stored, **least)
    if invalid:
        problem += f" Its stored {', '.join(invalid)} could not be used, and was left out."
    if (folder / DESCRIPTION).exists():
        problem += f" It is kept as {set_aside(folder / DESCRIPTION, aside / DESCRIPTION)}."
    return Journal(folder, info), f"Run {info.number}: {problem.strip()}"


def _readable(path: Path) -> dict[str, Any]:
    try:
        return read_description(path)
    except (FileNotFoundError, DamagedRecord):
        return {}
