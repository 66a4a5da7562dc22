"""SIGSTOP of each process, and of a viewer."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from campaign.daemon import wait_for
from campaign.rig import Load, Rig
from campaign.scenario import Outcome, Scenario

LOAD = Load(map_s=0.7, image_s=0.4)
PATCHES = ["campaign.patches.patience:leave_consumers_suspended"]
VIEWER = """
import sys
from benchside.client import connect
for block in connect(sys.argv[1], timeout_s=60).subscribe("eye"):
    print(flush=True)
"""


def suspensions(folder: Path, size: int, seed: int) -> Outcome:
    """Each is held until every source has had `size` more pieces taken."""
    with Rig(folder, seed, LOAD, patches=PATCHES) as rig:
        command = [sys.executable, "-c", VIEWER, str(rig.daemon.config)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as viewer:
            try:
                assert viewer.stdout
                viewer.stdout.readline()
                processes = rig.daemon.processes() | {"viewer": psutil.Process(viewer.pid)}
                recording = [p for n, p in processes.items() if n.startswith(("hub", "source"))]
                others = [process for process in processes.values() if process not in recording]
                waits_s = [_longest_wait_s(rig, process, size) for process in others]
                resumed_s = [_resumed_after_s(process) for process in recording]
            finally:
                viewer.kill()
        restarts = sum(about["restarts"] for about in rig.daemon.status()["processes"].values())
        outcome = rig.finish(compared=1)
    outcome.expect(not restarts, "A process that was only suspended was restarted.")
    outcome.expect(rig.eye.stretches[1:] == [], "Lost: samples, as the eye's port was reopened.")
    figures = {
        "Longest time between two acknowledgements while a stage, the recorder, the web server, "
        "the supervisor or a viewer is stopped": f"{max(waits_s):.2f} s",
        "A stopped hub or driver is resumed within": f"{max(resumed_s):.1f} s",
    }
    return Outcome(figures, outcome.violations)


def _longest_wait_s(rig: Rig, process: psutil.Process, pieces: int) -> float:
    process.suspend()
    receipts = rig.truth.receipts["probe"]
    first = len(receipts)
    rig.await_rows(raman=pieces * LOAD.map_points, camera=pieces, eye=pieces, probe=100)
    process.resume()
    return float(np.diff([receipt.at_s for receipt in receipts[first - 1 :]]).max())


def _resumed_after_s(process: psutil.Process) -> float:
    process.suspend()
    started = time.perf_counter()
    wait_for(lambda: process.status() == psutil.STATUS_STOPPED, "a process to stop")
    wait_for(lambda: process.status() != psutil.STATUS_STOPPED, "a process to be resumed")
    return time.perf_counter() - started


SCENARIOS = [Scenario("suspensions", suspensions, 2)]
