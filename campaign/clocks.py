"""A sleep across the end of summer time, then a clock set back, then a death and a restart."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np

from campaign.checker import segments
from campaign.patches.clocks import SLEPT, SYSTEM, offsets_ns
from campaign.rig import Load, Rig
from campaign.scenario import Outcome, Scenario

HOUR_NS = 3600 * 10**9
ZONE = "CET-1CEST,M3.5.0,M10.5.0/3"
START = datetime(2024, 10, 27, 0, 30, tzinfo=UTC)  # At 02:30, which comes again an hour later.
START_NS = round(START.timestamp()) * 10**9
LOAD = Load(stages=False, map_s=0.5, image_s=0.3, mark_s=0.2, eye_speed=1)

# Hours from the start at which each stream must have rows, and at no others. A script that
# outlasts the daemon cannot go back with it, and says so.
HOURS = {name: {0, 1, -1} for name in ("raman", "camera", "eye", "marks")}
HOURS |= {"ticker": {0, 1}}
EVENTS = {("", "sleep"), ("", "clock"), ("ticker", "clock")}
TICKER = """
import itertools, sys, time
from benchside.client import connect
with connect(sys.argv[1], timeout_s=60).publish("ticker", {"tick": "int64"}) as ticker:
    for tick in itertools.count():
        ticker.push(tick=tick)
        time.sleep(0.05)
"""


def clocks(folder: Path, size: int, seed: int) -> Outcome:
    """`size` is how many maps are taken between one upset and the next."""
    (path := folder / "clocks").write_bytes(bytes(16))
    offsets = offsets_ns(path)
    offsets[SYSTEM] = START_NS - time.time_ns()
    rig = Rig(folder, seed, LOAD, patches=["campaign.patches.clocks:follow_offsets"])
    rig.daemon.env |= {"CAMPAIGN_CLOCKS": str(path), "TZ": ZONE}
    rig.truth.set_back_from_s = START.timestamp()
    command = [sys.executable, "-c", TICKER, str(rig.daemon.config)]
    with rig, subprocess.Popen(command, env=rig.daemon.env) as ticker:
        try:
            _record(rig, size)
            assert rig.daemon.supervisor
            os.killpg(rig.daemon.supervisor.pid, signal.SIGSTOP)
            offsets[SLEPT] += HOUR_NS
            os.killpg(rig.daemon.supervisor.pid, signal.SIGCONT)
            _record(rig, size)
            offsets[SYSTEM] -= 2 * HOUR_NS
            _record(rig, size)
            rig.daemon.kill()
            rig.daemon.start()
            _record(rig, size)
        finally:
            ticker.kill()
        outcome = rig.finish()
    _check_times(rig.runs, outcome)
    return outcome


def _record(rig: Rig, maps: int) -> None:
    """Until each source has had rows twice over, so that not all were on their way already."""
    for _ in range(2):
        rig.await_rows(raman=maps * LOAD.map_points, camera=1, eye=20, ticker=1)


def _check_times(runs: Path, outcome: Outcome) -> None:
    hours, events, zones = defaultdict(set), set[tuple[str, ...]](), set()
    for path in runs.glob("*.h5"):
        with h5py.File(path) as file:
            start, end = (datetime.fromisoformat(file.attrs[f"{n}_time"]) for n in ("start", "end"))
            outcome.expect(start <= end, f"{path.name} ends before it starts.")
            zones.add(start.strftime("%z"))
            told = (file[f"entry/events/{name}"].asstr() for name in ("stream", "kind"))
            events.update(zip(*told, strict=True))
            for stream in HOURS:
                times = np.concatenate([[], *(s["time"] for s in segments(file, stream))])
                outcome.expect((np.diff(times) >= 0).all(), f"Time falls in {path.name}:{stream}.")
                hours[stream].update(np.rint((times - START_NS) / HOUR_NS).astype(int).tolist())
    outcome.expect(hours == HOURS, f"Rows are timed at these hours: {dict(hours)}.")
    outcome.expect(events >= EVENTS, f"Unmarked: there is no event {EVENTS - events}.")
    outcome.expect(zones == {"+0200", "+0100"}, f"Runs start in these zones: {zones}.")


SCENARIOS = [Scenario("clocks", clocks, 1)]
