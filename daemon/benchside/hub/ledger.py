"""The ledger: what must be known of each source's stream after its journals are gone."""

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchside.journal import records
from benchside.journal.damage import sound_spans
from benchside.journal.index import StreamIndex
from benchside.streams.files import patiently, sync_folder


class Ledger:
    """The sources' memos, such as the files taken, and each writer's last sequence number.

    The journals are the truth until they are sealed. A run's share is then appended here, so no
    crash can lose or double a file. It is written twice, so that a flipped bit costs nothing.
    """

    def __init__(self, path: Path, journals: Mapping[int, Mapping[str, StreamIndex]]) -> None:
        self.path = path
        self.memos: dict[str, dict[str, Any]] = defaultdict(dict)
        self.sequences: dict[str, dict[int, int]] = defaultdict(dict)
        shares = _saved_shares(path)
        self.saved = {share["run"] for share in shares} & journals.keys()
        shares += [_share(run, journals[run]) for run in journals.keys() - self.saved]
        self.last_run: int = max((share["run"] for share in shares), default=0)
        # Journals are not always deleted in order, but a later run must have the last word.
        for share in sorted(shares, key=lambda share: share["run"]):
            for stream, (memos, sequences) in share["streams"].items():
                self.memos[stream].update(memos)
                self.sequences[stream].update(sequences)

    def note(self, stream: str, record: records.Record) -> None:
        self.sequences[stream][record.writer] = record.sequence
        self.memos[stream].update(record.meta.get("remember", ()))

    def save(self, run: int, streams: Mapping[str, StreamIndex]) -> None:
        if run in self.saved:
            return
        size = self.path.stat().st_size if self.path.exists() else 0
        try:
            with patiently(self.path.open, "ab") as file:
                file.write(2 * records.frame(records.Kind.MEMO, _share(run, streams)))
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            os.truncate(self.path, size)
            raise
        sync_folder(self.path.parent)
        self.saved.add(run)
        self.last_run = max(self.last_run, run)


def sealed_runs(path: Path) -> set[int]:
    """A run's share is saved only once its file is safe."""
    return {share["run"] for share in _saved_shares(path)}


def _saved_shares(path: Path) -> list[dict[str, Any]]:
    if not path.exists():
        return []
    data = memoryview(path.read_bytes())
    found = (
        record for start, stop in sound_spans(path) for record in records.split(data[start:stop])
    )
    return [record.meta for record in found if record.kind == records.Kind.MEMO]


def _share(run: int, streams: Mapping[str, StreamIndex]) -> dict[str, Any]:
    written = {name: index for name, index in streams.items() if index.sequences}
    return {
        "run": run,
        "streams": {n: (i.memos, list(i.sequences.items())) for n, i in written.items()},
    }
