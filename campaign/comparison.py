"""Live equals offline: stored results against `benchside analyze`, read with plain h5py."""

import random
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import h5py
import numpy as np

from campaign.checker import segments, streams
from campaign.daemon import COMMAND
from campaign.scenario import Outcome
from campaign.truth import Array

ROUNDING = 1e-5  # Of an array's largest value.


def compare_with_analyze(
    runs: Path, count: int, seed: int, env: Mapping[str, str], outcome: Outcome
) -> None:
    """Takes `count` runs at random, and any in which a stage failed."""
    paths = sorted(runs.glob("*.h5"))
    chosen = random.Random(seed).sample(paths, min(count, len(paths)))
    chosen += [path for path in paths if count and path not in chosen and _has_failure(path)][:3]
    for path in chosen:
        with tempfile.TemporaryDirectory() as folder:
            again = Path(folder) / "again.h5"
            command = [*COMMAND, "analyze", str(path), "-o", str(again)]
            done = subprocess.run(command, env=env, capture_output=True, text=True)
            if not again.exists():
                outcome.violations.append(f"`analyze` failed on {path.name}: {done.stderr}")
                continue
            with h5py.File(path) as live, h5py.File(again) as offline:
                for difference in _differences(live, offline):
                    outcome.violations.append(f"Unlike `analyze`: {path.name}: {difference}.")
    if chosen:
        outcome.figures["Runs compared with `analyze`"] = str(len(chosen))


def _has_failure(path: Path) -> bool:
    with h5py.File(path) as file:
        return any(s.attrs["status"] == "failed" for n in streams(file) for s in segments(file, n))


def _differences(live: h5py.File, offline: h5py.File) -> Iterator[str]:
    for stream in {*streams(live), *streams(offline)}:
        ours, theirs = segments(live, stream), segments(offline, stream)
        outlines = [[_outline(segment) for segment in each] for each in (ours, theirs)]
        if outlines[0] != outlines[1]:
            yield f"{stream} is {outlines[0]}, and offline {outlines[1]}"
            continue
        for one, other in zip(ours, theirs, strict=True):
            yield from (one[name].name for name in one if not _same(one[name][()], other[name][()]))


def _outline(segment: h5py.Group) -> tuple[object, ...]:
    return *(segment.attrs[name] for name in ("status", "reason", "rows")), sorted(segment)


def _same(one: Array, other: Array) -> bool:
    one, other = np.asarray(one), np.asarray(other)
    if one.dtype.kind != "f" or one.shape != other.shape:
        return np.array_equal(one, other)
    scale = np.abs(other[np.isfinite(other)]).max(initial=0)
    return np.allclose(one, other, rtol=0, atol=ROUNDING * scale, equal_nan=True)
