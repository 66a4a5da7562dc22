"""Batches: `analyze --each` on simulated Raman exports, as a whole process."""

import csv
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.figures import Figure
from benchside.simulators.hr800 import dentin_map, write_map

MAPS, POINTS = 300, 300


def archive(folder, files, points):
    folder.mkdir()
    write_map(dentin_map(points), first := folder / "0.txt")
    for number in range(1, files):
        shutil.copy(first, folder / f"{number}.txt")
    return folder


def batch(folder, cores):
    """The seconds taken, and the summary. It is held to its cores, compression and all."""
    out, this = folder.with_name(f"{folder.name}-on-{cores}"), psutil.Process()
    command = [sys.executable, "-m", "benchside.cli", "analyze", "--each", folder, "-o", out]
    allowed = this.cpu_affinity()
    this.cpu_affinity(allowed[:cores])
    try:
        started = time.perf_counter()
        subprocess.run([*command, "-j", str(cores)], check=True, capture_output=True)
        seconds = time.perf_counter() - started
    finally:
        this.cpu_affinity(allowed)
    with (out / "summary.csv").open(encoding="utf-8-sig") as file:
        return seconds, list(csv.DictReader(file))


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        batch(archive(root / "compiling", 1, POINTS), 1)
        maps = archive(root / "maps", MAPS, POINTS)
        (one_s, on_one), (two_s, on_two) = batch(maps, 1), batch(maps, 2)
        assert on_one == on_two
        assert len(on_two) == MAPS
        yield Figure(f"{MAPS} maps of {POINTS} points", two_s, "s", "one core", one_s, target=1.7)

        start_s = batch(archive(root / "two", 2, 1), 2)[0]
        yield Figure("Starting, with two files", start_s)
        each_s = {}
        for files in (100, 1000):
            seconds, rows = batch(archive(root / str(files), files, 1), 2)
            assert len(rows) == files
            each_s[files] = (seconds - start_s) / (files - 2)
        yield Figure("Each further spectrum, among 100", each_s[100])
        yield Figure("Each further spectrum, among 1,000", each_s[1000], target=1.2 * each_s[100])
