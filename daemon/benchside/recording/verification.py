"""Whether a run's file is as it was written, and whether the run in it is complete."""

import contextlib
import multiprocessing
import signal
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Literal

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
        if "damaged" in kinds:
            return "damaged"
        return "incomplete" if "missing" in kinds else "whole"


def verify(paths: Iterable[Path], progress: Progress = lambda *_: None) -> Iterator[Verdict]:
    with contextlib.closing(_Inspector()) as inspector:
        for path in paths:
            try:
                yield _verify(path, inspector, progress)
            except (BenchsideError, OSError) as error:
                why = f"{error.strerror}." if isinstance(error, OSError) else str(error)
                yield _unchecked(path, why)


def _verify(path: Path, inspector: "_Inspector", progress: Progress) -> Verdict:
    holds = checksum_holds(path, lambda share: progress(path, share))
    progress(path, None)
    if holds:
        with open_run(path) as run:
            return Verdict(path, list(shortfalls(run)), "all")
    return inspector.inspect(path, has_checksum=holds is not None)


def _unchecked(path: Path, why: str) -> Verdict:
    return Verdict(path, [Finding("note", FILE, why)], "nothing")


def _unreadable(path: Path, why: str, has_checksum: bool) -> Verdict:
    return Verdict(path, [Finding("damaged", FILE, why)], "all" if has_checksum else "partly")


class _Inspector:
    """Opens doubtful files in a process of its own, which is replaced if it dies or hangs."""

    _process: BaseProcess | None = None
    _pipe: Any  # Of another class on Windows.

    def inspect(self, path: Path, *, has_checksum: bool) -> Verdict:
        if self._process is None:
            spawn = multiprocessing.get_context("spawn")
            self._pipe, theirs = spawn.Pipe()
            self._process = spawn.Process(target=_serve, args=(theirs,), daemon=True)
            self._process.start()
            theirs.close()
        with contextlib.suppress(EOFError, OSError):
            self._pipe.send((path, has_checksum))
            self._pipe.poll(None)  # A slow start is no hang.
            while self._pipe.poll(HANG_S):
                if isinstance(verdict := self._pipe.recv(), Verdict):
                    return verdict
        self.close()
        return _unreadable(path, "HDF5 crashes or hangs on reading it.", has_checksum)

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None


def _serve(pipe: Any) -> None:
    """Answers each path with signs of life, and then with its verdict."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(EOFError, OSError):
        while True:
            path, has_checksum = pipe.recv()
            pipe.send(None)
            pipe.send(_inspect(path, has_checksum, alive=lambda: pipe.send(None)))


def _inspect(path: Path, has_checksum: bool, alive: Callable[[], None]) -> Verdict:
    """Of a file whose checksum is wrong, or that ends in none."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            is_run = "run_id" in file.attrs
            has_checksums = has_checksum or CHECKSUMS in file.attrs
            found = list(damage(file, alive, has_checksums)) if is_run else []
    except Exception as error:
        if not has_checksum and not h5py.is_hdf5(path):
            return _unchecked(path, "It is not an HDF5 file, or its start is damaged.")
        how = "It was cut short" if "truncated" in str(error) else "HDF5 cannot open it"
        return _unreadable(path, f"{how}: {error}", has_checksum)
    if not is_run and not has_checksum:
        return _unchecked(path, "It is not a Benchside run.")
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
    rest = "The values of each dataset in it are as written, but its attributes may not be."
    return f"{what} {rest}" if values_hold else what
