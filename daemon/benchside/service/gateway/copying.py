"""Answering a mirror: run after run, from the journal while it is unsealed, then from the file."""

import functools
import itertools
import threading
from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchside.client.connection import Connection
from benchside.hub.protocol import Position, Refused, Reply
from benchside.journal.folders import Folders
from benchside.journal.index import StreamIndex
from benchside.journal.plan import OPERATOR_STREAMS, RESERVED_STREAMS, Plan
from benchside.journal.run import Journal
from benchside.recording import open_run
from benchside.recording.catalogue import entries
from benchside.recording.checksums import refuse_damaged
from benchside.service.gateway.cursor import Cursor
from benchside.service.gateway.shelf import Shelf, Shelved
from benchside.streams import BenchsideError
from benchside.streams.errors import explain
from benchside.streams.layout import check_name
from benchside.streams.operator import MARKS


class Originals:
    """A reply is from one run, the earliest that has news, so that a mirror can follow the runs."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._folders = Folders(plan.recording.folder)
        self._shelf = Shelf(self._folders)
        self._unsealed: dict[int, _Unsealed] = {}
        self._lock = threading.Lock()

    def copy(self, hub: Connection, streams: Sequence[Sequence[Any]], start: str) -> Reply:
        """`streams` pairs each name with its position, which is None at first."""
        hub.request("read", stream=MARKS, run=0, offset=0)  # A stopping hub waits for its readers.
        with self._lock:
            # The runs are listed first, so that none is read before all that preceded it.
            states = self._list_unsealed(hub)
            runs = ChainMap({n: run.about for n, run in self._unsealed.items()}, self._shelf.runs())
            cursors = [self._cursor(name, position) for name, position in streams]
            if "recording" in states.values():
                self._place(cursors, runs, start)
            elif not all(cursor.position.run for cursor in cursors):
                raise Refused("It is stopping.", "away")
            furthest = max(cursor.position.run for cursor in cursors)
            run, more = self._read(cursors, runs, states)
            header = {
                "run": run.model_dump(exclude={"file", "rows"}) if run else None,
                "leads": run is None or run.number >= furthest,
                "more": more,
                "positions": [cursor.position for cursor in cursors],
                "sizes": [len(cursor.data) for cursor in cursors],
                "streams": self._streams(),
            }
        return Reply(header, b"".join(cursor.data for cursor in cursors))

    def _list_unsealed(self, hub: Connection) -> dict[int, str]:
        """Their states. The journal of a run that is recovered may have been rewritten."""
        listed, known = hub.request("runs").header["runs"], self._unsealed
        self._unsealed = {
            number: known[number]
            if number in known and known[number].journal.info.recovered == recovered
            else _Unsealed(self._folders.journal(number))
            for number, _, recovered in listed
        }
        return {number: state for number, state, _ in listed}

    def _cursor(self, stream: str, position: Sequence[Any] | None) -> Cursor:
        check_name(stream, "stream")
        if stream in self._plan.stages:
            raise Refused(f'"{stream}" is a stage. Mirror its source, and put the stage here.')
        return Cursor(stream, Position(*position) if position else Position(0, ""))

    def _place(self, cursors: list[Cursor], runs: Mapping[int, Shelved], start: str) -> None:
        """Gives a position to those that have none, or one from another recording folder."""
        for cursor in cursors:
            number, run_id = cursor.position[:2]
            if number > max(self._unsealed) or (number in runs and runs[number].id != run_id):
                cursor.start_over()
        if fresh := [cursor for cursor in cursors if not cursor.position.run]:
            # A stream that joins others begins where they are, since earlier copies are sealed.
            first = max(cursor.position.run for cursor in cursors) or self._first(runs, start)
            for cursor in fresh:
                cursor.position = Position(first, runs[first].id if first in runs else "")

    def _read(
        self, cursors: list[Cursor], runs: Mapping[int, Shelved], states: dict[int, str]
    ) -> tuple[Shelved | None, bool]:
        """The run that it got to, unless the last has ended, and whether more may be there."""
        earliest = max(0, min(cursor.next_run for cursor in cursors))
        newest = max([self._shelf.newest, *states])
        for number in (number for number in range(earliest, newest + 1) if number in runs):
            run = runs[number]
            due = [cursor for cursor in cursors if cursor.enter(number, run.id)]
            if due and number not in states:
                _read_file(self._folders.runs, run, due)
                return run, True  # One file is enough for one request, whatever it held.
            for cursor in due:
                index = self._unsealed[number].index(cursor.stream)
                cursor.read(index.segments, index.events, ended=states[number] != "recording")
            if states.get(number) == "recording":
                return run, any(cursor.may_have_more for cursor in cursors)
            if any(cursor.data for cursor in cursors):
                return run, True
        return None, False

    def _first(self, runs: Mapping[int, Shelved], start: str) -> int:
        if start == "run":
            return max(self._unsealed)
        kept = (n for n, run in runs.items() if (self._folders.runs / run.file).is_file())
        return min([*kept, *self._unsealed])

    def _streams(self) -> list[str]:
        """The sources that there are or have lately been."""
        sealed = (run.rows for run in itertools.islice(reversed(self._shelf.runs().values()), 20))
        unsealed = (run.journal.sources() for run in self._unsealed.values())
        names = {*self._plan.sources, *itertools.chain(*sealed, *unsealed)} - RESERVED_STREAMS
        return [*sorted(names), *OPERATOR_STREAMS]


def _read_file(folder: Path, about: Shelved, cursors: list[Cursor]) -> None:
    try:
        if not (path := _find(folder, about)):
            for cursor in cursors:
                cursor.miss(about.rows.get(cursor.stream, 0), about.file)
            return
        _check_once(path, path.stat().st_mtime_ns)
        with open_run(path) as run:
            for cursor in cursors:
                segments = run[cursor.stream] if cursor.stream in about.rows else []
                events = [event for stream, event in run.events if stream == cursor.stream]
                cursor.read(segments, events, ended=True)
    except (BenchsideError, OSError) as error:  # Perhaps only because a viewer has it locked.
        raise Refused(
            f"The copy waits for {about.file}. Close any program that has it open, or move it out "
            f"of the recording folder to go on without it. {explain(error)}"
        ) from None


@functools.lru_cache(maxsize=64)
def _check_once(path: Path, modified_ns: int) -> None:
    """Or damage would get a sound checksum in the copy. A file takes many requests."""
    refuse_damaged(path)


def _find(folder: Path, about: Shelved) -> Path | None:
    """People rename their files, and sort them into subfolders."""
    if (usual := folder / about.file).exists():
        with open_run(usual) as run:
            if run.id == about.id:
                return usual
    return next((e.path for e in entries(folder.rglob("*.h5")) if e.id == about.id), None)


class _Unsealed:
    def __init__(self, folder: Path) -> None:
        self.journal = Journal.load(folder)
        self.about = Shelved.of(self.journal.info)
        self._indices: dict[str, StreamIndex] = {}

    def index(self, stream: str) -> StreamIndex:
        path = self.journal.path(stream)

        def size(*_: object) -> int:
            # Listing fails if the journal has just been deleted, which must not pass for no rows.
            return path.stat().st_size if path in self.journal.folder.iterdir() else 0

        index = self._indices.setdefault(stream, StreamIndex(path, size))
        index.wait(0)
        return index
