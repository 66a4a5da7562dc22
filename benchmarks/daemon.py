"""The daemon and its commands, on the Raman template."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil

from benchmarks.figures import Figure
from benchmarks.timing import seconds
from benchside.simulators.hr800 import dentin_map, write_map
from tests.rig import Rig, wait_for

IDLE_S = 20


@contextmanager
def raman_rig() -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        rig.cli("init", "raman")
        rig.cli("check")  # Compiles, if that is still needed.
        try:
            yield rig
        finally:
            rig.kill_all()


def processes(rig: Rig) -> list[psutil.Process]:
    return [psutil.Process(rig.process.pid), *psutil.Process(rig.process.pid).children(True)]


def cpu_seconds(rig: Rig) -> float:
    """By the clocks of clock_getcpuclockid(3), since psutil's counters tick too coarsely."""
    return sum(time.clock_gettime(~process.pid << 3 | 2) for process in processes(rig))


def memory_mb(rig: Rig) -> float:
    return sum(process.memory_full_info().pss for process in processes(rig)) / 1e6


def starting(rig: Rig):
    yield Figure(
        "`benchside --help`", median(seconds(rig.cli, "--help") for _ in range(5)), target=0.3
    )
    times = []
    for number in range(3):
        rig.env["NUMBA_CACHE_DIR"] = str(rig.folder / f"empty-{number}")
        times.append(seconds(rig.start))
        rig.kill_all()
    yield Figure("`serve` until it records, with nothing compiled", median(times), target=2)


def small_maps(rig: Rig):
    exports = [write_map(dentin_map(569, 910 + n), rig.folder / f"{n}.txt") for n in range(10)]
    rig.start()
    time.sleep(3)
    yield Figure("`status`", median(seconds(rig.cli, "status") for _ in range(5)), target=0.3)
    times = []
    for count, export in enumerate(exports, 1):
        (rig.folder / "exports" / export.name).write_bytes(export.read_bytes())
        times.append(seconds(wait_for, lambda n=count: len(rig.files()) == n, 60, 0.005))
        time.sleep(0.37)
    yield Figure("A 569 × 1,005 map, from its file closed to its run sealed", median(times))
    before = cpu_seconds(rig)
    time.sleep(IDLE_S)
    yield Figure(
        "Idle afterwards", 100 * (cpu_seconds(rig) - before) / IDLE_S, "% of a core", target=1
    )
    yield Figure("Its memory in all (proportional set size)", memory_mb(rig), "MB", target=400)


def large_map(rig: Rig):
    export = write_map(dentin_map(100_000, 920), rig.folder / "large.txt")
    rig.start()
    time.sleep(3)
    tree, peak, drafts, started = processes(rig), 0, set(), time.perf_counter()
    export.rename(rig.folder / "exports" / export.name)
    with rig.connect() as lab:
        while not rig.files():
            peak = max(peak, *(process.memory_info().rss for process in tree))
            drafts.add(lab.status()["stages"]["clusters"]["draft_rows"])
            time.sleep(0.05)
    what = f"A 100,000 × 1,005 map until sealed, with {len(drafts - {0, None})} drafts on the way"
    yield Figure(what, time.perf_counter() - started)
    yield Figure("Its largest process", peak / 1e6, "MB")
    time.sleep(3)
    yield Figure("Its memory in all afterwards", memory_mb(rig), "MB", target=400)


def measure():
    for benchmark in (starting, small_maps, large_map):
        with raman_rig() as rig:
            yield from benchmark(rig)
