"""A disk that is at its floor, full to the last byte, read-only, gone, failing or slow."""

import contextlib
import functools
import math
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from benchside.client import connect
from campaign.checker import segments
from campaign.daemon import wait_for
from campaign.disk_hooks import CONTROL, SLOW_FSYNC_S
from campaign.disk_mounts import SmallDisk, in_namespace
from campaign.rig import Load, Rig
from campaign.scenario import Outcome, Scenario

DISK_MB = 96
ROW_BYTES = 3 * 10**6
# A command is refused while the disk takes nothing, so the operator keeps still.
LOAD = Load(stages=False, map_s=4, map_points=20, mark_s=3600, eye_speed=1)


class Trial:
    """Its connection is made beforehand, since the daemon's address goes with the folder."""

    def __init__(self, rig: Rig, disk: SmallDisk, control: Path) -> None:
        self.rig, self.disk, self.control = rig, disk, control
        self.outcome = Outcome()
        self.lab = connect(rig.daemon.config, timeout_s=math.inf)
        self.noise: list[int] = []  # The checksum of each row that was sent to fill the disk.
        self.resumed_s: list[float] = []

    def floor(self, seed: int) -> None:
        """With no floor configured, rows that do not compress are sent until none is taken."""
        theirs, random = self.disk.fill("thesis", 40 * 2**20), np.random.default_rng(seed)
        with self.lab.publish("noise", {"bytes": ("uint8", (ROW_BYTES,))}) as noise:
            for _ in range(theirs.stat().st_size // 2 // ROW_BYTES * 3):
                noise.push(bytes=(row := random.integers(256, size=ROW_BYTES, dtype=np.uint8)))
                self.noise.append(zlib.crc32(row.data))
            wait_for(self._is_stuck_and_sealed, "all to be sealed at the floor")
            failures = [m for m in self._events("sealing", "disk") if "space left" in m]
            self.outcome.expect(not failures, f"The floor was overshot: {failures}")
            kept = theirs.read_bytes() == b"x" * 40 * 2**20
            self.outcome.expect(kept, "Somebody else's file was changed.")
            theirs.unlink()
        self._resumes()

    def last_byte(self) -> None:
        self._fill()
        self.disk.fill("video").unlink()
        self._resumes()

    def read_only(self) -> None:
        with self.disk.read_only():
            self._alarm_says("Read-only file system")
        self._resumes()

    def gone(self) -> None:
        hub = self.rig.daemon.process("hub")
        with self.disk.gone():
            self._alarm_says("is gone")
        self._resumes()
        with self.disk.gone():
            self._alarm_says("is gone")
            told = self.rig.daemon.log.read_text().count("is gone")
            hub.kill()
            wait_for(lambda: self.rig.daemon.log.read_text().count("is gone") > told, "a new hub")
            stray = list(self.disk.point.iterdir())
            self.outcome.expect(not stray, f"The bare mount point was written to: {stray}")
        self._resumes()

    def failing_fsync(self) -> None:
        with _present(self.control / "failing"):
            self._alarm_says("Input/output error")
        self._resumes()

    def stop_when_full(self) -> float:
        self._fill()
        started = time.perf_counter()
        self.outcome.expect(self.rig.daemon.stop() == 0, "The stop on a full disk failed.")
        took_s = time.perf_counter() - started
        self.disk.fill("video").unlink()
        self.rig.daemon.start()
        return took_s

    def check_noise(self) -> None:
        stored = []
        for path in self.rig.runs.glob("*.h5"):
            with h5py.File(path, locking=False) as file:
                stored += [zlib.crc32(r) for s in segments(file, "noise") for r in s["bytes"]]
        self.outcome.expect(
            sorted(stored) == sorted(self.noise), "Lost: rows that filled the disk."
        )

    def _is_stuck_and_sealed(self) -> bool:
        status = self.lab.status()
        is_too_full = status["free_bytes"] < 2 * ROW_BYTES + 2**23
        journals = list(self.rig.runs.glob(".benchside/journals/*"))
        return bool(status["alarm"]) and is_too_full and len(journals) == 1

    def _fill(self) -> None:
        """Again and again, since the daemon makes room by deleting the journals of sealed runs."""
        wait_for(lambda: self.disk.fill("video") and self._alarm(), "the alarm")
        self.disk.fill("video")

    def _alarm(self) -> str:
        return str(self.lab.status()["alarm"])

    def _alarm_says(self, words: str) -> None:
        wait_for(lambda: words in self._alarm(), f'an alarm that says "{words}"')

    def _events(self, *kinds: str) -> list[str]:
        events: list[dict[str, Any]] = self.lab.status()["events"]
        return [event["message"] for event in events if event["kind"] in kinds]

    def _resumes(self) -> None:
        receipts, since = self.rig.truth.receipts["probe"], time.perf_counter()
        wait_for(lambda: not self._alarm() and receipts[-1].at_s > since, "recording to resume")
        self.resumed_s.append(time.perf_counter() - since)


def on_a_small_disk(folder: Path, size: int, seed: int) -> Outcome:
    """`size` is the number of rounds of the faults that pass."""
    with SmallDisk(folder, DISK_MB) as disk, _hindered(folder, seed, disk.point / "runs") as rig:
        trial = Trial(rig, disk, folder)
        with trial.lab:
            trial.floor(seed)
            for _ in range(size):
                trial.last_byte()
                trial.read_only()
                trial.gone()
                trial.failing_fsync()
            stop_s = trial.stop_when_full()
        outcome = rig.finish()
        trial.check_noise()
    outcome.violations += trial.outcome.violations
    outcome.figures[f"Faults of a {DISK_MB} MB {disk.kind} disk"] = str(len(trial.resumed_s) + 1)
    outcome.figures["From the end of a fault to recording"] = (
        f"at most {max(trial.resumed_s):.1f} s"
    )
    outcome.figures["A stop on a disk full to the last byte"] = f"{stop_s:.1f} s"
    return outcome


def slow_disk(folder: Path, size: int, seed: int) -> Outcome:
    """Each fsync is slow, and once the journal cannot be reached for `size` seconds."""
    with _hindered(folder, seed, folder / "runs") as rig:
        receipts = rig.truth.receipts["probe"]
        with _present(folder / "slow"):
            wait_for(lambda: rig.seals.hashes, "a run to be sealed")
            with _present(folder / "stalled"):
                time.sleep(size)
            since = time.perf_counter()
            wait_for(lambda: receipts[-1].at_s > since, "recording to resume")
        status = wait_for(rig.daemon.status, "the status")
        outcome = rig.finish()
    blamed = [e["message"] for e in status["events"] if e["kind"] in ("restart", "abandoned")]
    outcome.expect(not blamed, f"Others were blamed for the slow disk: {blamed}")
    measure = f"Restarts and lapsed writers, with fsyncs of {SLOW_FSYNC_S} s and a {size} s stall"
    outcome.figures[measure] = str(len(blamed))
    return outcome


def _hindered(control: Path, seed: int, runs: Path) -> Rig:
    tables = {"recording": {"folder": str(runs), "min_free_mb": 0}}
    rig = Rig(control, seed, LOAD, tables, ["campaign.disk_hooks:hinder"])
    rig.daemon.env[CONTROL] = str(control)
    return rig


@contextlib.contextmanager
def _present(path: Path) -> Iterator[None]:
    path.touch()
    try:
        yield
    finally:
        path.unlink()


disk_faults = functools.partial(in_namespace, "campaign.disk:on_a_small_disk")

SCENARIOS = [
    Scenario("disk-faults", disk_faults, size=2),
    Scenario("slow-disk", slow_disk, size=33),
]
