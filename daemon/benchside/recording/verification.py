"""Whether a run's file is as it was written, and whether the run in it is complete."""

import faulthandler
import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import h5py

from benchside.recording.checksums import CHECKSUMS, checksum_holds
from benchside.recording.inspection import damage
from benchside.recording.reader import open_run
from benchside.recording.shortfalls import Finding, shortfalls
from benchside.streams import BenchsideError
from benchside.streams.errors import explain

HANG_S = 20
FILE = "the file"
PARTLY = (
    "It was written without checksums of its own. Checked: its structure and compressed data. "
    "Not checked: text, datasets under 4 kB, and attributes that hold text."
)

Progress = Callable[[Path, float | None], None]


@dataclass(frozen=True)
class Verdict:
    path: Path
    findings: list[Finding]
    checked: Literal["all", "partly", "nothing"]

    @property
    def state(self) -> Literal["whole", "incomplete", "damaged", "unchecked"]:
        kinds = {finding.kind for finding in self.findings}
        if self.checked == "nothing":
            return "unchecked"
        return "damaged" if "damaged" in kinds else "incomplete" if "missing" in kinds else "whole"


def verify(paths: Iterable[Path], progress: Progress = lambda *_: None) -> Iterator[Verdict]:
    with _Inspector() as inspector:
        for path in paths:
            try:
                yield _verify(path, inspector, progress)
            except (BenchsideError, OSError) as error:
                why = f"{error.strerror}." if isinstance(error, OSError) else str(error)
                yield Verdict(path, [Finding("note", FILE, why)], "nothing")


def _verify(path: Path, inspector: "_Inspector", progress: Progress) -> Verdict:
    holds = checksum_holds(path, lambda share: progress(path, share))
    progress(path, None)
    if holds:
        with open_run(path) as run:
            return Verdict(path, list(shortfalls(run)), "all")
    return inspector.inspect(path, has_checksum=holds is not None)


class _Inspector(ExitStack):
    """Opens doubtful files in a process of its own, which is replaced if one is its death."""

    _pool: ProcessPoolExecutor | None = None

    def inspect(self, path: Path, *, has_checksum: bool) -> Verdict:
        if self._pool is None:
            spawn = multiprocessing.get_context("spawn")
            self._pool = self.enter_context(ProcessPoolExecutor(1, spawn))
        try:
            return self._pool.submit(_inspect_watched, path, has_checksum, HANG_S).result()
        except BrokenExecutor:
            self._pool = None
            fatal = Finding("damaged", FILE, "HDF5 crashes or hangs on reading it.")
            return Verdict(path, [fatal], "all" if has_checksum else "partly")


def _inspect_watched(path: Path, has_checksum: bool, hang_s: float) -> Verdict:
    # This timer runs even while HDF5 loops and holds the interpreter's lock.
    with Path(os.devnull).open("w") as nowhere:

        def alive() -> None:
            faulthandler.dump_traceback_later(hang_s, exit=True, file=nowhere)

        try:
            alive()
            return _inspect(path, has_checksum, alive)
        finally:
            faulthandler.cancel_dump_traceback_later()


def _inspect(path: Path, has_checksum: bool, alive: Callable[[], None]) -> Verdict:
    """Of a file whose checksum is wrong, or that ends in none."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            is_run = "run_id" in file.attrs
            has_checksums = has_checksum or CHECKSUMS in file.attrs
            found = list(damage(file, alive, has_checksums)) if is_run else []
    except Exception as error:
        if not has_checksum and not h5py.is_hdf5(path):
            raise BenchsideError("It is not an HDF5 file, or its start is damaged.") from None
        how = "It was cut short" if "truncated" in str(error) else "HDF5 cannot open it"
        fatal = Finding("damaged", FILE, f"{how}: {error}")
        return Verdict(path, [fatal], "all" if has_checksum else "partly")
    if not is_run and not has_checksum:
        raise BenchsideError("It is not a Benchside run.")
    if has_checksums:
        found.insert(0, Finding("damaged", FILE, _change(has_checksum, values_hold=not found)))
    else:
        found.append(Finding("note", FILE, PARTLY))
    try:
        with open_run(path) as run:
            for finding in shortfalls(run, alive):
                found.append(finding)
    except Exception as error:
        if not any(finding.kind == "damaged" for finding in found):
            found.append(Finding("damaged", FILE, f"It cannot be read as a run: {explain(error)}"))
    return Verdict(path, found, "all" if has_checksums else "partly")


def _change(has_checksum: bool, *, values_hold: bool) -> str:
    what = (
        "Its checksum is wrong."
        if has_checksum
        else "The checksum at its end is gone, as when another program has saved it."
    )
    rest = " The values of each dataset in it are as written, but its attributes may not be."
    return what + rest * values_hold
