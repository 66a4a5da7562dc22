"""The eye tracker."""

import itertools
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.daemon import cpu_seconds
from benchmarks.eye_faults import ADCS
from benchmarks.figures import Figure
from benchmarks.peers.vergence_script import with_scikit_learn
from benchmarks.timing import best_seconds, side_by_side
from benchside.cli import templates
from benchside.processing.vergence.components import DualModeComponents
from benchside.recording import open_run
from benchside.simulators.skalar.device import Device, Faults
from benchside.simulators.skalar.link import SocketLink
from benchside.simulators.skalar.model import DualMode
from benchside.simulators.skalar.tracker import Signals
from tests.rig import Rig, wait_for

LIVE_S = 20


def updates():
    responses = DualMode(delay_s=0.05).ensemble(40).responses
    default = DualModeComponents(200)
    paper = DualModeComponents(200, "fastica", early_rotation=False)
    yield Figure(
        "An ensemble update of 40 trials", best_seconds(lambda: default.fit(responses), 20)
    )
    yield Figure("The same with its bootstrap", best_seconds(default.bands))
    yield side_by_side(
        "The same by FastICA",
        lambda: paper.fit(responses).transient_,
        "scikit-learn",
        lambda: with_scikit_learn(responses),
        lambda ours, peer: np.abs(ours - peer).max() < 0.01,
        repeat=20,
    )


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
            yield Figure(
                f"The live rig at 200 Hz, {protocol}", 100 * loads[protocol], "% of a core"
            )
            yield Figure(
                "Its worst sample time", np.abs(error_ms - np.median(error_ms)).max() / 1e3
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
    return Figure("`analyze` of an hour's recording, as a whole process", seconds)


def measure():
    yield from updates()
    with tempfile.TemporaryDirectory() as scratch:
        yield offline(Path(scratch))
        yield from live(Path(scratch))
