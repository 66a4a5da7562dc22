"""Power cuts: the daemon is killed at an fsync, and all that no fsync had covered is spoilt."""

import itertools
import math
import random
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from campaign.checker import segments
from campaign.daemon import wait_for
from campaign.disk_hooks import CONTROL
from campaign.power_platter import Platter
from campaign.rig import Load, Rig
from campaign.scenario import Outcome, Scenario
from campaign.truth import Array, Receipt

PROMISED_S = 0.25
BUSY = Load(stages=False, map_s=0.8, map_points=30, image_s=0.2, mark_s=0.2, eye_speed=1)
FSYNCS = (
    "*/stream.probe.log",
    "*/runs",  # The name of a sealed file.
    "*/stream.raman.log",
    "*/ledger.log",
    "*/run.json.partial",
    "*.h5.partial",
    "*/journals",  # The name of a new journal, or of one about to be deleted.
    "*/journals/*[0-9]",
    "*/stream.camera.log",
    "*/stream.eye.log",
)


class Cut(NamedTuple):
    """On `time.perf_counter`. Rows acknowledged from `excused_s` to `restarted_s` may be lost."""

    excused_s: float
    at_s: float
    restarted_s: float


def power_cuts(
    folder: Path,
    size: int,
    seed: int,
    *,
    load: Load = BUSY,
    slack_s: float = 0,
    patches: Sequence[str] = (),
    fsyncs: Sequence[str] = FSYNCS,
) -> Outcome:
    """The script outlives the cuts, as one on another machine would.

    `slack_s` is for a machine too busy to run the daemon's threads on time.
    """
    (control := folder / "control").mkdir()
    (disk := folder / "disk").mkdir()
    tables = {"recording": {"folder": "disk/lab/runs"}}
    rig = Rig(folder, seed, load, tables, ["campaign.disk_hooks:note_fsyncs", *patches])
    rig.daemon.env[CONTROL] = str(control)
    platter, draw, cuts, longest_s = Platter(disk, control, seed), random.Random(seed), [], 0.0
    moments = (f"{side} {path}" for side in ("before", "after") for path in fsyncs)
    with rig:
        for moment in itertools.islice(itertools.cycle(moments), size):
            _record_a_while(rig, slack_s + draw.uniform(0.3, 1))
            at_s = _kill_at(rig, control, moment)
            platter.cut()
            excused_s = at_s - PROMISED_S - platter.longest_fsync_s - slack_s
            _forget(rig, platter, math.ceil((at_s - excused_s) / load.mark_s))
            longest_s = max(longest_s, platter.longest_fsync_s)
            rig.daemon.launch()
            time.sleep(0.2)  # For the last acknowledgements to be noted. No hub starts so soon.
            cuts.append(Cut(excused_s, at_s, time.perf_counter()))
            wait_for(rig.daemon.processes, "the daemon to start")
        _record_a_while(rig, 0)
        excused = {name: _excused(given, cuts) for name, given in rig.truth.receipts.items()}
        outcome = rig.finish(may_lose=excused)
    outcome.figures["Power cuts"] = (
        f"{size}, before and after {min(size, len(fsyncs))} kinds of fsync"
    )
    outcome.figures["Oldest acknowledged row that a cut took"] = (
        f"{1000 * _oldest_loss_s(rig, cuts):.0f} ms; longest fsync {1000 * longest_s:.0f} ms"
    )
    return outcome


def _record_a_while(rig: Rig, seconds: float) -> None:
    receipts, since = rig.truth.receipts["probe"], time.perf_counter()
    wait_for(lambda: receipts and receipts[-1].at_s > since, "the script to be recorded")
    time.sleep(seconds)


def _kill_at(rig: Rig, control: Path, moment: str) -> float:
    supervisor = rig.daemon.supervisor
    assert supervisor
    (control / "next").write_text(f"{supervisor.pid} {moment}")
    (control / "next").replace(control / "cut")
    wait_for(lambda: supervisor.poll() is not None, f"the moment {moment}")
    rig.daemon.kill()
    (control / "cut").unlink()
    time.sleep(0.1)  # For the system to end the other processes.
    return float((control / "cut-at").read_text() or time.perf_counter())


def _forget(rig: Rig, platter: Platter, marks: int) -> None:
    """The last marks may be lost. A file whose name was not yet safe may be written again."""
    del rig.truth.marks[-marks:]
    for name in platter.unsafe_names:
        rig.seals.hashes.pop(name, None)


def _excused(receipts: list[Receipt], cuts: list[Cut]) -> Array:
    late = [r for r in receipts if any(c.excused_s < r.at_s < c.restarted_s for c in cuts)]
    return np.array([number for r in late for number in range(r.first, r.stop)], int)


def _oldest_loss_s(rig: Rig, cuts: list[Cut]) -> float:
    held: set[int] = set()
    for path in rig.runs.glob("*.h5"):
        with h5py.File(path, locking=False) as file:
            held.update(n for segment in segments(file, "probe") for n in segment["number"][()])
    lost = [r.at_s for r in rig.truth.receipts["probe"] if not held >= {*range(r.first, r.stop)}]
    ages = (next((c.at_s - at_s for c in cuts if at_s < c.restarted_s), math.inf) for at_s in lost)
    return max(ages, default=0)


def without_fsync(folder: Path, size: int, seed: int) -> Outcome:
    """Holds if the checker does not."""
    load = Load(sources=(), stages=False, mark_s=0.2, marks_per_run=10)
    patches = ["campaign.disk_hooks:skip_journal_fsyncs"]
    broken = power_cuts(folder, size, seed, load=load, patches=patches, fsyncs=["*/journals/*"])
    lost = [violation for violation in broken.violations if violation.startswith("Lost")]
    outcome = Outcome({"The checker, with the journal's fsync removed": "".join(lost[-1:])})
    outcome.expect(lost, "The checker saw no loss, though no journal was fsynced.")
    return outcome


SCENARIOS = [
    Scenario("power-cuts", power_cuts, size=20),
    Scenario("power-cuts-without-fsync", without_fsync, size=1),
]
