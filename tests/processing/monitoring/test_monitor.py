import dataclasses
import pickle
import time

import numpy as np
import pytest

from benchmarks.monitoring import ONSET, drifting
from benchside.processing.monitoring.stage import Monitor
from benchside.processing.monitoring.watch import Watch
from benchside.recording import open_run
from benchside.simulators.hr800.instrument import AXIS
from benchside.streams import TIME, Block, Column, Constant, Layout, MemoryOutlet, Segment, Status
from benchside.testing import StageConformance, assert_same, run_stage
from tests.rig import wait_for


def sensors(rows, seed=0):
    """Six channels in units that differ a millionfold, driven by two causes."""
    rng, mixing = np.random.default_rng(seed), np.random.default_rng(9).normal(size=(2, 6))
    values = rng.normal(size=(rows, 2)) @ mixing + 0.1 * rng.normal(size=(rows, 6))
    return values * np.logspace(-3, 3, 6)


def stream(values, start_ns=0, axis=None):
    column = Column("float32", values.shape[1:], axes=("axis",) if axis else ())
    layout = Layout({"v": column, "time": TIME}, {"axis": axis} if axis else {}, continuous=True)
    return Segment(layout, layout.conform(Block(v=values, time=start_ns + np.arange(len(values)))))


def monitored(segment, **settings):
    out = MemoryOutlet(source=False)
    [result] = run_stage(Monitor, settings, segment, out=out)
    return result, [event.message for event in out.events if event.kind == "drift"]


class TestMonitor(StageConformance):
    stage = Monitor
    settings = {"warm_up": 40, "components": 2}  # noqa: RUF012

    def example(self):
        return stream(sensors(220) + np.outer(np.arange(220) > 170, np.eye(6)[0]) / 100)


class TestMonitorWithICA(TestMonitor):
    settings = {"warm_up": 40, "components": 2, "method": "ica"}  # noqa: RUF012


@pytest.mark.parametrize("drift", [{"material": 3, "slope": 0.005}, {"material": 0, "slope": 0.01}])
def test_a_drift_raises_one_alarm_within_50_rows(drift):
    result, warnings = monitored(stream(drifting(100, **drift), axis=Constant(AXIS, "1/cm")))
    assert np.isnan(result["t2"][:200]).all()
    assert (result["drift"][200:ONSET] > 1).mean() <= 0.01
    assert ONSET <= result["alarm"].argmax() < ONSET + 50
    assert result["alarm"][ONSET + 50 :].all()
    [warning] = warnings
    assert warning.endswith("1/cm.")


def test_each_episode_is_told_once_and_none_is_learnt():
    values = sensors(6000)
    values[500:4000, 0] += 0.002
    values[5000:5100, 0] += 0.002
    values[1000] = np.nan
    result, warnings = monitored(stream(values), components=2, forgetting=0.99, anchored=False)
    assert result["alarm"][510:4000].all()
    assert not result["alarm"][4100:5000].any()
    assert [warning.endswith("in channel 1.") for warning in warnings] == [True, True]


def test_a_slow_drift_is_followed_only_if_that_is_asked_for():
    values = sensors(8000)
    values[:, 0] += np.linspace(0, 0.002, 8000)
    settings = {"components": 2, "forgetting": 0.998}
    assert monitored(stream(values), **settings)[0]["alarm"][-1000:].all()
    assert not monitored(stream(values), **settings, anchored=False)[0]["alarm"].any()


def test_a_stray_row_neither_raises_the_alarm_nor_blunts_it():
    values = sensors(700)
    values[[50, 400], 0] += 5
    values[600:, 0] += 0.002
    result, _ = monitored(stream(values), components=2)
    assert result["drift"][400] > 1
    assert 600 <= result["alarm"].argmax() < 610


def test_one_channel_can_be_watched():
    values = np.random.default_rng(0).normal(size=600) + 5 * (np.arange(600) >= 500)
    assert 500 <= monitored(stream(values))[0]["alarm"].argmax() < 510


def test_the_state_does_not_grow():
    watch, sizes = Watch(sensors(200), 2, method="ica", autoscale=True), []
    for seed in range(3):
        watch.judge(sensors(5000, seed))
        sizes.append(len(pickle.dumps(watch)))
    assert max(sizes) - min(sizes) < 100


def test_the_next_run_keeps_the_normal_and_a_replay_is_the_same(tmp_path):
    first = stream(sensors(400), time.time_ns())
    later = stream(sensors(400, 1) + 0.002 * np.eye(6)[0], time.time_ns() + 400)
    settings = {"components": 2, "normal": tmp_path}
    before, _ = monitored(first, **settings)
    assert monitored(later, **settings)[0]["alarm"][10:].all()
    assert_same([monitored(first, **settings)[0]], [before])

    other, _ = monitored(stream(sensors(400)[:, :5], time.time_ns()), **settings)
    assert other.status == Status.FAILED
    assert "from 1 to 6" in other.reason
    assert "from 1 to 5" in other.reason


def test_old_rows_and_files_leave_no_normal_behind(tmp_path):
    recent = stream(sensors(400), time.time_ns())
    file = Segment(dataclasses.replace(recent.layout, continuous=False), recent.block)
    for segment in (stream(sensors(400)), file):
        monitored(segment, normal=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_daemon_stays_in_alarm_when_its_run_ends(rig):
    rig.start(
        '[sources.probe]\ndriver = "script"\n'
        '[stages.watch]\ntype = "monitor"\ninput = "probe"\ncomponents = 2\n'
    )
    values = sensors(900)
    values[400:, 0] += 0.002
    with rig.connect() as lab, lab.publish("probe", {"v": ("float32", (6,))}) as probe:
        probe.push_many(v=values[:500])
        probe.flush()
        wait_for((rig.folder / "normal/probe-v.h5").exists)
        lab.new_run("next")
        probe.push_many(v=values[500:])
    for path in rig.stop():
        with open_run(path) as run:
            assert run["watch"][0]["alarm"][-50:].all()
            assert [event.kind for _, event in run.events].count("drift") == 1
    assert len(rig.files()) == 2
