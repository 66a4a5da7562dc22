"""`benchside report`, as a whole process."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.figures import Figure
from benchside.simulators.hr800.samples import dentin_map
from tests.report import making


def one_map(path):
    return making.make_run(path, {"raman": [making.raman_map(points=569)]}, "raman")


def many_maps(path):
    maps = (making.raman_map(f"tooth-{i}.txt", 100, i) for i in range(100))
    return making.make_run(path, {"raman": maps}, "raman")


def large_map(path):
    scan = dentin_map(1000)
    rows = np.arange(100_000)
    intensity = scan.intensity.astype(np.float32)[rows % 1000, ::2]
    scanned = making.spectra("large.txt", scan.axis[::2], intensity, rows % 400, rows // 400)
    return making.make_run(path, {"raman": [scanned]}, "raman")


def many_images(path):
    pictures = np.tile(making.tissue(["normal", "malignant"] * 5, (96, 128)), (300, 1, 1, 1))
    return making.make_run(path, {"camera": [making.camera(pictures)]}, "histology")


def an_hour(path):
    return making.subject(path, trials=655)[0]


CASES = {
    "one map of 569 points": one_map,
    "100 maps": many_maps,
    "100,000 points × 503 channels": large_map,
    "3,000 images": many_images,
    "an hour of eye samples": an_hour,
}


def reported(run):
    """Seconds, and the largest memory seen, in MB."""
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "benchside.cli", "report", run]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    assert process.returncode == 0
    return time.perf_counter() - started, peak / 1e6


def measure():
    for name, make in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            run = make(Path(folder, "run.h5"))
            seconds, memory_mb = reported(run)
            report = run.with_suffix(".html")
            assert "cannot be shown" not in report.read_text(encoding="utf-8")
            size_mb = report.stat().st_size / 1e6
        yield Figure(f"Of {name}: a {size_mb:.1f} MB page, in {memory_mb:.0f} MB", seconds)
