"""Watching a folder."""

import io
import statistics
import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks.figures import Figure
from benchside.drivers.camera.driver import Camera, CameraSettings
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


def measure():
    for files, subfolders in (100_000, 1), (100_000, 500):
        with tempfile.TemporaryDirectory() as folder:
            share, delay_s = watch(Path(folder), files, subfolders)
        what = f"Watching {files:,} old files in {subfolders} folder{'s' * (subfolders > 1)}"
        yield Figure(what, 100 * share, "% of a core")
        yield Figure("From a save there to its row", delay_s)
