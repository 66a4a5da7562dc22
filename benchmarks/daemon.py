"""A Raman map through `serve` and `analyze`, as a user meets them: python -m benchmarks.daemon"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchside.simulators.hr800 import dentin_map, write_map
from tests.rig import Rig, wait_for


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


def seconds(function, *arguments) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def show(what: str, times: list[float]) -> None:
    print(f"{what:58} median {statistics.median(times):5.2f} s, worst {max(times):5.2f} s")


def tree(rig: Rig) -> dict[str, psutil.Process]:
    return {name: psutil.Process(p["pid"]) for name, p in rig.status()["processes"].items()}


def small_maps(rig: Rig) -> None:
    exports = [write_map(dentin_map(569, seed), rig.folder / f"{seed}.txt") for seed in range(10)]
    show(
        "analyze, 569 x 1,005, whole process",
        [seconds(rig.cli, "analyze", e, "-o", e.with_suffix(".h5")) for e in exports],
    )
    show("serve, until the folder is watched", [seconds(rig.start)])
    time.sleep(3)
    show("status, whole process", [seconds(rig.cli, "status") for _ in range(5)])
    times = []
    for count, export in enumerate(exports, 1):
        (rig.folder / "exports" / export.name).write_bytes(export.read_bytes())
        times.append(seconds(wait_for, lambda n=count: len(rig.files()) == n, 60, 0.005))
        time.sleep(0.37)
    show("serve, 569 x 1,005, from the file closed to the run sealed", times)

    processes = tree(rig).values()
    before = sum(sum(p.cpu_times()[:2]) for p in processes)
    time.sleep(10)
    share = (sum(sum(p.cpu_times()[:2]) for p in processes) - before) / 10
    memory = sum(p.memory_full_info().pss for p in processes) / 1e6
    print(f"idle: {share:.1%} of a core, {memory:.0f} MB in all (proportional set size)")


def large_map(rig: Rig, points: int = 100_000) -> None:
    export = write_map(dentin_map(points), rig.folder / "large.txt")
    processes = tree(rig.start())
    time.sleep(3)
    peaks, drafts = dict.fromkeys(processes, 0), {}
    started = time.perf_counter()
    export.rename(rig.folder / "exports" / export.name)
    with rig.connect() as lab:
        while not rig.files():
            for name, process in processes.items():
                peaks[name] = max(peaks[name], process.memory_info().rss)
            if rows := lab.status()["stages"]["clusters"]["draft_rows"]:
                drafts.setdefault(rows, time.perf_counter() - started)
            time.sleep(0.02)
    print(f"serve, {points:,} x 1,005: sealed after {time.perf_counter() - started:.1f} s")
    print("  peak MB:", ", ".join(f"{name} {peak / 1e6:.0f}" for name, peak in peaks.items()))
    print("  drafts: ", ", ".join(f"{rows:,} rows at {at:.1f} s" for rows, at in drafts.items()))


if __name__ == "__main__":
    for benchmark in (small_maps, large_map):
        with raman_rig() as fresh:
            benchmark(fresh)
