"""Plug-in stages in a real daemon, on a stream that a script publishes."""

import os
from pathlib import Path

import psutil
import pytest

from benchside.recording import open_run
from benchside.streams import Status
from tests.rig import assert_same_runs, wait_for

ENTRY_POINTS = """[benchside.stages]
sum = tests.processing.runner.toy_stages:RunningSum
center = tests.processing.runner.toy_stages:Center
window = tests.processing.runner.toy_stages:Window
fatal = tests.processing.runner.toy_stages:Fatal
few = tests.processing.runner.toy_stages:FatalWhenFew
"""
VALUE = {"value": "float64"}


@pytest.fixture
def serve(rig):
    """Installs the stages as a plug-in would, and starts with `name=(type, input)` for each."""
    (info := rig.folder / "toys-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: toys\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    rig.env["PYTHONPATH"] = os.pathsep.join([str(rig.folder), str(Path(__file__).parents[2])])

    def serve(**stages):
        text = '[sources.probe]\ndriver = "script"\n[sources.signal]\ndriver = "script"\n'
        for name, (kind, source) in stages.items():
            text += f'[stages.{name}]\ntype = "{kind}"\ninput = "{source}"\n'
        return rig.start(text).connect()

    return serve


def test_drafts_run_ahead_and_the_stored_result_replaces_them(rig, serve):
    with serve(centered=("center", "probe"), summed=("sum", "centered")) as lab:
        with lab.publish("probe", VALUE) as probe:
            for values, expected in (([1, 3], [-1, 0]), ([8], [-3, -4, 0])):
                probe.push_many(value=values)
                wait_for(lambda e=expected: (d := lab.draft("summed")) and d.rows == len(e))
                assert lab.draft("summed")["value"].tolist() == expected
            assert "3 (draft)" in rig.cli("status")
            rig.cli("snapshot", "so-far.h5")
            probe.push(value=0)
        wait_for(lambda: lab.draft("summed") is None)
    with open_run(rig.stop()[0]) as run, open_run(rig.folder / "so-far.h5") as snapshot:
        assert [s["value"].tolist() for s in run["summed"]] == [[-2, -2, 3, 0]]
        [so_far] = snapshot["summed"]
        assert (so_far["value"].tolist(), so_far.status) == ([-3, -4, 0], Status.STOPPED)


def test_a_read_waits_for_rows_that_come_later_and_equals_offline(rig, serve):
    with serve(window=("window", "probe"), summed=("sum", "probe")) as lab:
        windows, sums = lab.subscribe("window", timeout_s=60), lab.subscribe("summed", timeout_s=60)
        probe = lab.publish("probe", VALUE)
        probe.push(value=5, time=110)
        assert next(sums)["value"].tolist() == [5]  # While the other stage waits.
        lab.publish("signal", VALUE).push_many(value=[1, 2, 4, 8, 16], time=range(100, 150, 10))
        assert next(windows)["sum"].tolist() == [14]
        rig.kill("stages:probe")
        probe.push(value=1, time=130)
    [path] = rig.stop()
    with open_run(path) as run:
        assert run["window"][0]["sum"].tolist() == [14, 24]
        assert run["summed"][0]["value"].tolist() == [5, 6]
    rig.cli("analyze", path, "-o", "again.h5")
    assert_same_runs(rig.folder / "again.h5", path)


def test_a_stage_that_dies_three_times_fails_that_segment_alone(rig, serve):
    with serve(fatal=("fatal", "probe"), summed=("sum", "probe")) as lab:
        for value in (13, 1):
            with lab.publish("probe", VALUE) as probe:
                probe.push(value=value)
        wait_for(lambda: lab.status()["stages"]["fatal"]["rows"])
        assert lab.status()["processes"]["stages:probe"]["restarts"] == 3
    with open_run(rig.stop()[0]) as run:
        assert [segment.status for segment in run["fatal"]] == [Status.FAILED, Status.COMPLETE]
        assert "died three times" in run["fatal"][0].reason
        for stream in ("probe", "summed"):
            assert [segment["value"].tolist() for segment in run[stream]] == [[13], [1]]


def test_deaths_in_a_draft_do_not_cost_the_stored_result(rig, serve):
    with serve(few=("few", "probe")) as lab, lab.publish("probe", VALUE) as probe:
        probe.push(value=1)
        wait_for(lambda: (draft := lab.draft("few")) and draft.status == Status.FAILED)
        probe.push_many(value=[2, 6])
    with open_run(rig.stop()[0]) as run:
        assert run["few"][0]["value"].tolist() == [-2, -1, 3]


def test_acquisition_and_later_runs_do_not_wait_for_stuck_workers(rig, serve):
    with serve(summed=("sum", "probe")) as lab, lab.publish("probe", VALUE) as probe:
        processes = lab.status()["processes"]
        stuck = [psutil.Process(processes[name]["pid"]) for name in ("stages:probe", "recorder")]
        for process in stuck:
            process.suspend()
        for number in range(5):
            lab.new_run(f"run{number}")
            probe.push_many(value=[number] * 100_000)
            probe.flush()
        for process in stuck:
            process.resume()
    for number, path in enumerate(sorted(rig.stop())):
        with open_run(path) as run:
            assert run["summed"][0]["value"][-1] == number * 100_000
    assert number == 4
