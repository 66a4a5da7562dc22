"""Hours of all three instruments, sped up. No process may grow."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from campaign.rig import Load, Rig
from campaign.scenario import Outcome, Scenario

SPEED = 480
MAP_POINTS = 120
MAP_S, IMAGE_S, MARK_S = 5 * MAP_POINTS, 120, 60  # In the lab's time.
LOAD = Load(
    map_s=MAP_S / SPEED,
    map_points=MAP_POINTS,
    image_s=IMAGE_S / SPEED,
    mark_s=MARK_S / SPEED,
    push_s=0.05,
    eye_speed=SPEED,
    eye_protocol="dataq",
    most_maps_waiting=3,
)

# By how much each may rise from the second quarter to the last.
ALLOWED = {"Memory, MB": 8, "Open files": 2, "Threads": 2, "Journal, MB": 20}

Readings = defaultdict[tuple[str, str], list[float]]


def soak(folder: Path, size: int, seed: int) -> Outcome:
    """`size` is in hours."""
    readings: Readings = defaultdict(list)
    with Rig(folder, seed, LOAD, patches=["campaign.patches.patience:settle_sooner"]) as rig:
        processes = rig.daemon.processes()
        while _hours(rig) < size:
            _read(rig, processes, readings)
            time.sleep(0.25)
        outcome = rig.finish()
    for measure, allowed in ALLOWED.items():
        level = min if measure.endswith("MB") else statistics.mode
        levels = {n: _levels(each, level) for (m, n), each in readings.items() if m == measure}
        for name, (early, late) in levels.items():
            outcome.expect(
                late - early <= allowed, f"{measure}: {name} rose by {late - early:.0f}."
            )
        early, late = np.sum(list(levels.values()), axis=0)
        most = max(late - early for early, late in levels.values())
        each = f"; at most {most:+.0f} in a process" if len(levels) > 1 else ""
        outcome.figures[f"{measure}: second quarter, last quarter"] = (
            f"{early:.0f}, {late:.0f}{each}"
        )
    return outcome


def _hours(rig: Rig) -> float:
    """Those of the instrument that is furthest behind."""
    eye_s = rig.eye.position / rig.eye.adc.signals.rate_hz
    return min(eye_s, len(rig.truth.maps) * MAP_S, len(rig.truth.images) * IMAGE_S) / 3600


def _read(rig: Rig, processes: dict[str, psutil.Process], readings: Readings) -> None:
    for name, process in processes.items():
        readings["Memory, MB", name].append(process.memory_info().rss / 1e6)
        readings["Open files", name].append(process.num_fds())
        readings["Threads", name].append(process.num_threads())
    with suppress(FileNotFoundError):
        sizes = [path.stat().st_size for path in (rig.runs / ".benchside").rglob("*")]
        readings["Journal, MB", "the folder"].append(sum(sizes) / 1e6)


def _levels(values: list[float], level: Callable[[list[float]], float]) -> tuple[float, float]:
    """What is leaked stays, while what a run holds comes and goes. So a size's level is its least.

    That of a count is its most common: it dips between two runs, too briefly to be seen each time.
    """
    _, early, _, late = np.array_split(values, 4)
    return level(early.tolist()), level(late.tolist())


SCENARIOS = [Scenario("soak", soak, 24)]
