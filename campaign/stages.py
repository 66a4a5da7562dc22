"""A stage that hangs, crashes or leaks on one input, beside one that does not."""

import time
from pathlib import Path

import h5py

from benchside.client import Lab, connect
from campaign.checker import segments
from campaign.daemon import PATIENCE_S, wait_for
from campaign.patches.stages import MISDEEDS
from campaign.rig import Load, Rig
from campaign.scenario import Outcome, Scenario

STAGES = ("obedient", "wayward")
ENTRY_POINTS = """[benchside.stages]
obedient = campaign.patches.stages:Obedient
wayward = campaign.patches.stages:Wayward
"""
TABLES = {
    "sources": {"orders": {"driver": "script"}},
    "stages": {name: {"type": name, "input": "orders"} for name in STAGES},
}
LOAD = Load(sources=("eye",), stages=False, marks_per_run=10**9)


def bad_stages(folder: Path, size: int, seed: int) -> Outcome:
    """Tries the first `size` misdeeds. Each is in a run of its own, with a harmless run after."""
    (info := folder / "wayward-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: wayward\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    misdeeds, sealed_s = list(MISDEEDS)[:size], {}
    with Rig(folder, seed, LOAD, TABLES, ["campaign.patches.stages:lower_limits"]) as rig:
        with connect(rig.daemon.config, timeout_s=PATIENCE_S) as lab:
            for misdeed in misdeeds:
                started = time.perf_counter()
                _record(lab, misdeed, ["before", misdeed, "after"])
                _record(lab, f"after it {misdeed}", ["later"])
                lab.new_run()
                for name in (f"after it {misdeed}", misdeed):
                    _file(rig, name)
                    sealed_s[name] = time.perf_counter() - started
            restarted = {n for n, about in lab.status()["processes"].items() if about["restarts"]}
        outcome = rig.finish(compared=0)
    outcome.figures.clear()
    outcome.expect(restarted <= {"stages:orders"}, f"These were restarted: {restarted}.")
    for misdeed in misdeeds:
        _check(rig, misdeed, outcome)
        outcome.figures[f"A stage {misdeed}: its run is sealed after"] = (
            f"{sealed_s[misdeed]:.1f} s"
        )
    hung, later = (_file(rig, name).stat().st_mtime for name in ("hangs", "after it hangs"))
    outcome.expect(later < hung, "A later run waited for a stage that hung.")
    return outcome


def _record(lab: Lab, run: str, orders: list[str]) -> None:
    lab.new_run(run)
    for order in orders:
        with lab.publish("orders", {"order": "str"}) as publisher:
            publisher.push(order=order)


def _file(rig: Rig, run: str) -> Path:
    return wait_for(lambda: next(rig.runs.glob(f"*_{run}.h5"), None), f'the run "{run}"')


def _check(rig: Rig, misdeed: str, outcome: Outcome) -> None:
    """Only the one result is missing, and is marked as failed."""
    for run, orders in (
        (misdeed, ["before", misdeed, "after"]),
        (f"after it {misdeed}", ["later"]),
    ):
        with h5py.File(_file(rig, run)) as file:
            for stream in ("orders", *STAGES):
                held = [
                    "".join(s["order"].asstr()) if s.attrs["rows"] else s.attrs["status"]
                    for s in segments(file, stream)
                ]
                due = ["failed" if (stream, o) == ("wayward", misdeed) else o for o in orders]
                outcome.expect(held == due, f"When a stage {misdeed}, {stream} holds {held}.")


SCENARIOS = [Scenario("bad-stages", bad_stages, len(MISDEEDS))]
