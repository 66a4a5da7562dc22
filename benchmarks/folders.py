"""Watching folders and reading LabSpec exports: `python -m benchmarks.folders`."""

import io
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from benchmarks.timing import best_seconds
from benchside.drivers.camera.driver import Camera, CameraSettings
from benchside.drivers.hr800.driver import HR800
from benchside.drivers.hr800.settings import HR800Settings
from benchside.simulators.hr800 import dentin_map, write_map
from benchside.streams import Block, Outlet
from benchside.testing.drivers import TrialOutlet, running

IDLE_S = 6


def watch(folder, old_files, subfolders=1):
    """The share of a core that watching takes, and the seconds from a save to its row."""
    places = [folder / str(number) for number in range(subfolders)]
    for place in places:
        place.mkdir(parents=True)
    for number in range(old_files):
        (places[number % subfolders] / f"old_{number}.png").touch()
    Image.new("RGB", (775, 522), "pink").save(picture := io.BytesIO(), "png")
    out, delays = TrialOutlet(), []
    with running(Camera(CameraSettings(folder=folder)), out) as until:
        until(lambda: out.state)
        time.sleep(1)
        started = time.process_time()
        time.sleep(IDLE_S)
        share = (time.process_time() - started) / IDLE_S
        for number in range(5):
            (places[number * 137 % subfolders] / f"new_{number}.png").write_bytes(
                picture.getvalue()
            )
            saved = time.perf_counter()
            until(lambda number=number: out.total_rows > number)
            delays.append(time.perf_counter() - saved)
            time.sleep(0.33)
    assert out.total_rows == len(delays)
    return share, statistics.median(delays)


def map_delay(folder):
    """The seconds from closing a 569-point map to the end of its segment."""
    folder.mkdir()
    data = write_map(dentin_map(), folder.with_suffix(".txt")).read_bytes()
    out, delays = TrialOutlet(), []
    with running(HR800(HR800Settings(folder=folder)), out) as until:
        until(lambda: out.state)
        for number in range(5):
            (folder / f"{number}.txt").write_bytes(data)
            saved = time.perf_counter()
            until(lambda number=number: len(out.segments) > number)
            delays.append(time.perf_counter() - saved)
    return statistics.median(delays)


def parse(path):
    """The seconds that the driver and np.loadtxt take, the latter told where the numbers start."""
    header_lines = sum(line.startswith(b"#") for line in path.read_bytes().splitlines())

    def ours():
        HR800(HR800Settings(folder=path.parent)).read([path], out := TrialOutlet())
        return out.segments[0]["intensity"]

    def theirs():
        return np.loadtxt(path, np.float32, skiprows=header_lines + 1, encoding="latin-1")[:, 2:]

    np.testing.assert_array_equal(ours(), theirs())
    return best_seconds(ours), best_seconds(theirs)


class Drain(Outlet):
    peak_bytes = 0

    def _send(self, message, remember):
        if isinstance(message, Block):
            self.peak_bytes = max(self.peak_bytes, psutil.Process().memory_info().rss)


def stream(path):
    started = time.perf_counter()
    HR800(HR800Settings(folder=path.parent)).read([path], out := Drain())
    return out.rows, time.perf_counter() - started, out.peak_bytes


def large_map(path):
    """Reads 100,000 spectra in a fresh process, to see its memory."""
    lines = write_map(dentin_map(1000), path).read_bytes().splitlines(keepends=True)
    with path.open("ab") as file:
        file.writelines(lines[-1000:] * 99)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(stream, path).result()


def main():
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        print(f"{'old files':>10} {'folders':>8} {'idle CPU':>9} {'save to row':>12}")
        for files, subfolders in [(100, 1), (100_000, 1), (100_000, 500)]:
            share, delay_s = watch(root / f"{files}-{subfolders}", files, subfolders)
            print(f"{files:>10,} {subfolders:>8} {share:>9.1%} {delay_s:>10.2f} s")
        ours_s, theirs_s = parse(write_map(dentin_map(), root / "tooth.txt"))
        print(f"\n569 x 1,005 map, save to closed segment: {map_delay(root / 'maps'):.2f} s")
        print(f"  reading and hashing: {ours_s * 1e3:.1f} ms; np.loadtxt: {theirs_s * 1e3:.1f} ms")
        rows, seconds, peak_bytes = large_map(root / "large.txt")
        print(f"{rows:,} x 1,005 map: {seconds:.1f} s, at most {peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
