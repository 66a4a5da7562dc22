"""Compares the sealed files with the truth. It knows the file format, and none of our code."""

import hashlib
from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from datetime import datetime
from pathlib import Path

import h5py
import numpy as np

from benchside.streams.wording import counted
from campaign.scenario import Outcome
from campaign.sequences import Sequence
from campaign.truth import Array, Truth

WHOLE = ("complete", "continued")


class Seals:
    """Looks at each `.h5` as soon as it has that name, and remembers what it was."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.hashes: dict[str, str] = {}
        self.unreadable: dict[str, str] = {}
        self._taken: set[str] = set()

    def watch(self) -> Generator[None, None, None]:
        while True:
            self.look()
            yield

    def look(self) -> None:
        for path in self.folder.glob("*.h5"):
            if path.name not in self.hashes:
                try:
                    self.hashes[path.name] = _hash(path)
                except OSError:
                    return  # The disk is gone.
                try:
                    with h5py.File(path, locking=False) as file:
                        self._taken = self._taken | _files_in(file)
                except (OSError, KeyError, RuntimeError) as error:
                    self.unreadable[path.name] = str(error)

    def files_taken(self) -> set[str]:
        """The maps and images that are in sealed files."""
        return self._taken


def check(seals: Seals, truth: Truth, may_lose: Mapping[str, Array]) -> Outcome:
    outcome = Outcome()
    sequences = [Sequence(name, truth, outcome) for name in truth.receipts]
    stored, runs = Counter[str](), Counter[str]()
    for path in _whole_files(seals, truth, outcome):
        with h5py.File(path, locking=False) as file:
            runs[f"the run {file.attrs['run_id']}"] += 1
            _check_reasons(file, outcome)
            stored.update(_maps(file, truth, outcome))
            stored.update(_images(file, truth, outcome))
            stored.update(label for s in segments(file, "marks") for label in _texts(s, "label"))
            for sequence in sequences:
                sequence.add(file, segments(file, sequence.stream))
    for name in (*truth.maps, *truth.images, *truth.marks):
        outcome.expect(stored[name], f"Lost: {name}.")
    for name, count in (stored + runs).items():
        outcome.expect(count == 1, f"Repeated: {name} is stored {count} times.")
    rows = sum(sequence.finish(may_lose.get(sequence.stream)) for sequence in sequences)
    outcome.figures["Checked"] = (
        f"{counted(len(runs), 'file')} with {rows:,} samples, {counted(len(truth.maps), 'map')}, "
        f"{counted(len(truth.images), 'image')} and {counted(len(truth.marks), 'mark')}"
    )
    return outcome


def segments(file: h5py.File, stream: str) -> list[h5py.Group]:
    return list(file["entry"].get(stream, {}).values())


def streams(file: h5py.File) -> list[str]:
    return [name for name in file["entry"] if name not in ("provenance", "events")]


def _whole_files(seals: Seals, truth: Truth, outcome: Outcome) -> list[Path]:
    """In the order of their runs."""
    seals.look()
    starts = {}
    for name, first_hash in list(seals.hashes.items()):
        path = seals.folder / name
        outcome.expect(path.exists() and _hash(path) == first_hash, f"Rewritten: {name}.")
        try:
            with h5py.File(path, locking=False) as file:
                file.visititems(_read)
                start_s = datetime.fromisoformat(file.attrs["start_time"]).timestamp()
                starts[path] = start_s < truth.set_back_from_s, start_s
        except (OSError, KeyError, RuntimeError) as error:
            seals.unreadable[name] = str(error)
    outcome.violations += [f"Unreadable: {name}: {why}" for name, why in seals.unreadable.items()]
    outcome.violations += [f"Left over: {path.name}." for path in seals.folder.glob("*.partial")]
    return sorted(starts, key=starts.__getitem__)


def _read(_: str, item: h5py.Group | h5py.Dataset) -> None:
    if isinstance(item, h5py.Dataset):
        item[()]


def _check_reasons(file: h5py.File, outcome: Outcome) -> None:
    for segment in (segment for stream in streams(file) for segment in segments(file, stream)):
        explained = segment.attrs["status"] in ("complete", "skipped") or segment.attrs["reason"]
        outcome.expect(explained, f"Unmarked: {_place(segment)} fell short and gives no reason.")


def _maps(file: h5py.File, truth: Truth, outcome: Outcome) -> Iterator[str]:
    """Those that are whole. A stop may leave part of one, which is then taken again."""
    for segment in segments(file, "raman"):
        if "file" not in segment.attrs and segment.attrs["status"] == "damaged":
            continue  # Rows that followed damage to a journal, of a map that is taken again.
        name, whole = segment.attrs["file"], segment.attrs["status"] in WHOLE
        for field, sent in truth.maps[name].items():
            held = segment[field][()]
            sent = sent if whole else sent[: len(held)]
            same = held.shape == sent.shape and np.allclose(held, sent, rtol=1e-7, atol=1e-9)
            outcome.expect(same, f"Altered: {field} of {name} in {_place(segment)}.")
        if whole:
            yield name


def _images(file: h5py.File, truth: Truth, outcome: Outcome) -> Iterator[str]:
    for segment in segments(file, "camera"):
        for name, image in zip(_texts(segment, "file"), segment["image"], strict=True):
            same = np.array_equal(image, truth.images[name])
            outcome.expect(same, f"Altered: {name} in {_place(segment)}.")
            yield name


def _files_in(file: h5py.File) -> set[str]:
    maps = {s.attrs["file"] for s in segments(file, "raman") if s.attrs["status"] in WHOLE}
    return maps | {name for s in segments(file, "camera") for name in _texts(s, "file")}


def _texts(segment: h5py.Group, field: str) -> list[str]:
    return list(segment[field].asstr()[()])


def _place(segment: h5py.Group) -> str:
    return f"{Path(segment.file.filename).name}:{segment.name}"


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
