"""The eye tracker's rig as a whole: its load and timing live, damaged bytes, and an hour offline.

python -m benchmarks.eye_rig
"""

import itertools
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timing import best_seconds
from benchside.cli import templates
from benchside.drivers.skalar.driver import Skalar
from benchside.drivers.skalar.settings import SkalarSettings
from benchside.recording import open_run
from benchside.simulators.skalar.adc import Dataq, TextBoard
from benchside.simulators.skalar.device import Device, Faults
from benchside.simulators.skalar.link import SocketLink
from benchside.simulators.skalar.model import DualMode
from benchside.simulators.skalar.tracker import Signals
from benchside.streams import MemoryOutlet
from benchside.testing.drivers import running
from tests.rig import Rig, wait_for

LIVE_S = 20
ADCS = {"text": TextBoard, "dataq": Dataq}


def cpu_seconds(rig):
    daemon = psutil.Process(rig.process.pid)
    return sum(sum(each.cpu_times()[:2]) for each in [daemon, *daemon.children(recursive=True)])


def live(folder):
    """Both protocols at once, each with a daemon of its own, a fast clock and 16 ms bursts."""
    signals, faults = Signals.of(DualMode().session(20)), Faults(clock_ppm=100, burst_s=0.016)
    # So few, in order that the components are updated all the while that the load is measured.
    template = templates.text("vergence").replace("min_trials = 25", "min_trials = 3")
    rigs = {}
    with ExitStack() as stack:
        for protocol, adc in ADCS.items():
            device = stack.enter_context(Device(adc(signals), SocketLink(), faults))
            (folder / protocol).mkdir()
            rigs[protocol] = rig = Rig(folder / protocol)
            stack.callback(rig.kill_all)
            source = f'"skalar"\nport = "{device.link.port}"\nprotocol = "{protocol}"'
            rig.start(template.replace('"skalar"', source))
        wait_for(lambda: device.position > 10 * 200)
        before = {protocol: cpu_seconds(rig) for protocol, rig in rigs.items()}
        time.sleep(LIVE_S)
        loads = {name: (cpu_seconds(rig) - before[name]) / LIVE_S for name, rig in rigs.items()}
        for protocol, rig in rigs.items():
            with open_run(*rig.stop()) as run:
                (eye,) = run["eye"]
                assert run["components"][0].rows == 1
                error_ms = (eye["time"] - eye["time"][0]) / 1e6 - np.arange(eye.rows) * 5 / 1.0001
            worst_ms = np.abs(error_ms - np.median(error_ms)).max()
            load = f"{loads[protocol]:.1%} of a core"
            print(f"live, {protocol:5}    {load}; times within {worst_ms:.2f} ms")


def damaged(protocol, faults):
    """Ten minutes with faults. Every sample must be right, a NaN row, or in a marked outage."""
    signals, out = Signals.of(DualMode().session(110)), MemoryOutlet()
    with Device(ADCS[protocol](signals), SocketLink(), faults, speed=500) as device:
        settings = SkalarSettings(port=device.link.port, protocol=protocol, rate_hz=200)
        with running(Skalar(settings), out) as until:
            until(lambda: device.finished.is_set() and "No samples" in out.detail)
    right = blank = wrong = 0
    for segment, stretch in zip(out.segments, device.stretches, strict=False):
        assert segment.status == "outage"
        samples = slice(stretch.first, stretch.first + segment.rows)
        errors = [np.abs(segment[n] - truth[samples]) for n, truth in signals.channels.items()]
        error = np.max(errors, axis=0)
        right, wrong = right + (error < 2e-4).sum(), wrong + (error >= 2e-4).sum()
        blank += np.isnan(error).sum()
    print(
        f"damaged, {protocol:5} {len(device.damaged)} of {len(signals)} samples harmed: "
        f"{blank} NaN rows, {len(signals) - right - blank - wrong} in "
        f"{len(out.segments) - 1} outages, {wrong} wrong values unnoticed"
    )


def offline(folder):
    session = DualMode().session(655, blinks=0.1, saccades=0.1)
    rows = np.column_stack([session.time_s, session.left, session.right, session.trigger])
    header = "time,left,right,trigger"
    np.savetxt(folder / "hour.csv", rows, "%.3f,%.4f,%.4f,%d", header=header, comments="")
    rig, names = Rig(folder), (f"{number}.h5" for number in itertools.count())
    seconds = best_seconds(lambda: rig.cli("analyze", "hour.csv", "-o", next(names)), repeat=2)
    with open_run(folder / "0.h5") as run:
        assert run["trials"][0].rows == len(session.onsets)
    print(f"offline        {session.time_s[-1] / 60:.0f} minutes in {seconds:.2f} s, start to exit")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        offline(Path(scratch))
        live(Path(scratch))
    unplugging = {"unplug_every_s": 200, "unplugged_s": 0.2}
    damaged("text", Faults(garbled=0.002, lost_bytes=0.002, **unplugging))
    damaged("dataq", Faults(lost_bytes=0.00005, **unplugging))
