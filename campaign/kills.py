"""`kill -9` at random moments: of one process, of several, and of the whole tree."""

import contextlib
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

from campaign.comebacks import PATCHES, TREE, Workers
from campaign.daemon import wait_for
from campaign.rig import Load, Rig
from campaign.scenario import Outcome, Scenario

LOAD = Load(map_s=0.6, map_growth_s=0.6, image_s=0.6, mark_s=0.3, most_maps_waiting=8)
MEAN_PAUSE_S = 0.15
AIM_S = 0.7
UNRIPE = 0.2  # The share of strikes that do not wait for their victims to be at work.

# The eye is spared most, since its driver hands over nothing in its first 2.5 s.
VICTIMS = {"hub": 6, "recorder": 4, "source:raman": 4, "source:camera": 4, "source:eye": 1.2}
VICTIMS |= {"stages:raman": 1.5, "stages:camera": 1.5, "stages:eye": 1.5, "web": 0.5}
STRIKES = {"one": 62, "several": 18, "mid-map": 8, "mid-seal": 10, "tree": 2}


class Killer:
    """`kills` counts by kind. A whole tree counts as one, and each of several as one."""

    def __init__(self, rig: Rig, seed: int) -> None:
        self.rig, self.daemon, self.workers = rig, rig.daemon, Workers(rig)
        self.random = random.Random(seed)
        self.kills = Counter[str]()
        self.hits = Counter[str]()

    def strike(self, kind: str) -> None:
        if kind == "tree":
            self._kill_tree()
        elif kind == "mid-map":
            self._aim("a map came in", self._reads_map, ["hub", "source:raman", "stages:raman"])
        elif kind == "mid-seal":
            self._aim("a file was sealed", self._seals, ["recorder", "recorder", "hub"])
        else:
            count = 1 if kind == "one" else self.random.randint(2, 4)
            names = self.random.choices(list(VICTIMS), list(VICTIMS.values()), k=count)
            if self.random.random() > UNRIPE:
                wait_for(lambda: all(map(self.workers.is_at_work, names)), f"{names} to work")
            self._kill(names)

    def _kill(self, names: Sequence[str]) -> None:
        victims = {name: found for name in names if (found := self.workers.process(name))}
        for name, process in victims.items():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
                self.workers.note_death(name)
                self.kills["alone" if len(victims) == 1 else "together"] += 1

    def _aim(self, moment: str, has_come: Callable[[], bool], names: Sequence[str]) -> None:
        deadline = time.perf_counter() + AIM_S
        while not (hit := has_come()) and time.perf_counter() < deadline:
            time.sleep(0.003)
        self.hits[moment] += hit
        if hit and self.random.random() < 0.05:
            self._kill_tree()
        else:
            self._kill([self.random.choice(names)])

    def _kill_tree(self) -> None:
        """Then disturbs the recovery, sometimes by killing the tree again."""
        assert self.daemon.supervisor
        if self.random.random() < 0.5:  # The supervisor alone, which takes its children along.
            self.daemon.supervisor.kill()
            self.daemon.supervisor.wait()
        else:
            self.daemon.kill()
        self.workers.note_death(TREE)
        self.kills[TREE] += 1
        self.daemon.start()
        wait_for(lambda: self.workers.is_at_work("recovery") or not self._recovers(), "recovery")
        time.sleep(self.random.uniform(0, 0.5))
        if self._recovers():
            self.hits["a run was recovered"] += 1
            if self.random.random() < 0.2:
                self._kill_tree()
            else:
                self._kill(self.random.choice([["recovery"], ["hub"], ["recovery", "hub"]]))

    def _seals(self) -> bool:
        return any(self.rig.runs.glob("*.partial"))

    def _reads_map(self) -> bool:
        """Whether the newest journal's file of spectra has just been written to."""
        with contextlib.suppress(FileNotFoundError, ValueError):
            journals = (self.rig.runs / ".benchside" / "journals").glob("*[0-9]")
            newest = max(journals, key=lambda folder: int(folder.name))
            return time.time() - (newest / "stream.raman.log").stat().st_mtime < 0.05
        return False

    def _recovers(self) -> bool:
        return any(run["state"] == "recovering" for run in self.daemon.status().get("unsealed", ()))


def kills(folder: Path, size: int, seed: int) -> Outcome:
    rig = Rig(folder, seed, LOAD, patches=PATCHES)
    killer, plan = Killer(rig, seed), random.Random(f"plan {seed}")
    with rig:
        wait_for(lambda: rig.truth.receipts["eye"], "the eye's first rows")
        first = list(STRIKES)  # So that even a short form has each kind.
        while first or killer.kills.total() < size:
            time.sleep(plan.expovariate(1 / MEAN_PAUSE_S))
            [kind] = plan.choices(list(STRIKES), list(STRIKES.values()))
            killer.strike(first.pop(0) if first else kind)
        outcome = rig.finish(compared=1 + size // 100)
    count = killer.kills
    figures = {
        "Kills": f"{count.total():,}: {count['alone']} of one process, {count['together']} of "
        f"several at once, {count[TREE]} of the whole tree",
        "Strikes that landed as": ", ".join(f"{m}: {n}" for m, n in sorted(killer.hits.items())),
    }
    return Outcome(figures | outcome.figures | killer.workers.figures(), outcome.violations)


SCENARIOS = [Scenario("kills", kills, 1000)]
