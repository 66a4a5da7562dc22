"""How long each kind of worker takes to be back at work after its death."""

import bisect
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil

from campaign.daemon import wait_for
from campaign.rig import Rig
from campaign.scenario import Outcome, Scenario

PATCHES = ["campaign.patches.notes:note_starts", "campaign.patches.notes:note_readiness"]
TREE = "tree"
KINDS = {
    "hub": "the hub",
    "source:eye": "the eye's driver",
    "source:raman": "a folder's driver",
    "source:camera": "a folder's driver",
    **{f"stages:{source}": "stages" for source in ("raman", "camera", "eye")},
    "recorder": "the recorder",
}


class Workers:
    """Follows their starts and deaths, in a rig that has `PATCHES` and has not started."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._deaths_s: defaultdict[str, list[float]] = defaultdict(list)
        self._notes: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        self._path, self._offset = rig.folder / "notes.txt", 0
        self._path.touch()
        rig.daemon.env["CAMPAIGN_NOTES"] = str(self._path)

    def process(self, name: str) -> psutil.Process | None:
        pids = self._noted("started", name)
        return self._rig.daemon.own(int(pids[-1])) if pids else None

    def is_at_work(self, name: str) -> bool:
        if name == "web":  # Which tells nobody.
            return bool(self.process(name))
        return bool(self.back_s(name, max([0, *self._deaths_s[name], *self._deaths_s[TREE]])))

    def note_death(self, name: str) -> None:
        self._deaths_s[name].append(time.perf_counter())

    def back_s(self, name: str, died_s: float) -> float | None:
        """When a script's rows are acknowledged again, the eye is sampled, or a worker works."""
        if name == "hub":  # The first receipt may have been on its way already.
            times_s, skipped = [receipt.at_s for receipt in self._rig.truth.receipts["probe"]], 1
        elif name == "source:eye":
            times_s, skipped = [stretch.start_ns / 1e9 for stretch in self._rig.eye.stretches], 0
        else:
            times_s, skipped = self._noted("ready", name), 0
        index = bisect.bisect(times_s, died_s) + skipped
        return times_s[index] if index < len(times_s) else None

    def figures(self) -> dict[str, str]:
        """Leaves out a death after which the worker or the hub was killed before it was back."""
        delays_s = defaultdict(list)
        for name, kind in KINDS.items():
            others_s = [*self._deaths_s[name], *self._deaths_s["hub"], *self._deaths_s[TREE]]
            for died_s in self._deaths_s[name]:
                back_s = self.back_s(name, died_s)
                if back_s and not any(died_s < other_s < back_s for other_s in others_s):
                    delays_s[kind].append(back_s - died_s)
        return {
            f"Back after a death: {kind}": f"median {np.median(each):.2f} s, "
            f"longest {max(each):.2f} s, of {len(each)}"
            for kind, each in delays_s.items()
        }

    def _noted(self, what: str, name: str) -> list[float]:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            while (line := file.readline()).endswith(b"\n"):
                self._offset += len(line)
                kind, who, number = line.decode().split()
                self._notes[kind, who].append(float(number))
        return self._notes[what, name]


def comebacks(folder: Path, size: int, seed: int) -> Outcome:
    """Kills each worker `size` times, each as soon as it is back, so that its back-off grows."""
    rig = Rig(folder, seed, patches=PATCHES)
    workers = Workers(rig)

    def kill(name: str) -> None:
        process = wait_for(lambda: workers.process(name), name)
        workers.note_death(name)
        process.kill()
        wait_for(lambda: workers.is_at_work(name), f"{name} to be back")

    with rig:
        wait_for(lambda: rig.truth.receipts["eye"], "the eye's first rows")
        for name in ("hub", "source:eye", "source:raman", "stages:raman", "recorder"):
            for _ in range(size):
                kill(name)
        outcome = rig.finish(compared=0)
    return Outcome(workers.figures(), outcome.violations)


SCENARIOS = [Scenario("comebacks", comebacks, 6)]
