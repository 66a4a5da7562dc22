import itertools
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest

from benchside.recording import open_run
from benchside.recording.replay import Replay, ReplaySettings
from benchside.streams import Block, Column, Layout, Segment, Status
from benchside.testing import DriverConformance
from benchside.testing.drivers import Killed, TrialOutlet, running
from tests.recording.making import MOLAR, command, format_1, run_file
from tests.rig import wait_for

LAYOUT = Layout({"v": Column("int32")}, continuous=True)


def samples(seconds, first_ns, status=Status.COMPLETE, reason=""):
    times = first_ns + (np.array(seconds) * 1e9).astype(np.int64)
    return Segment(LAYOUT, Block(v=np.arange(len(times)), time=times), status, reason)


@pytest.fixture(autouse=True)
def daemon_started(monkeypatch):
    monkeypatch.setenv("BENCHSIDE_STARTED_NS", str(time.time_ns()))


class TestReplay(DriverConformance):
    driver = Replay
    rows = 20

    @contextmanager
    def instrument(self, folder):
        segments = [samples(np.arange(20) / 100, time.time_ns())]
        yield {"file": run_file(folder / "run.h5", data=segments)}

    def absent(self, folder):
        return {"file": folder / "absent.h5"}


class Timed(TrialOutlet):
    def __init__(self):
        super().__init__()
        self.arrivals = []

    def _send(self, message, remember):
        super()._send(message, remember)
        self.arrivals += [time.time_ns()] * getattr(message, "rows", 0)


def test_no_row_comes_before_its_time_on_the_clock_of_the_whole_run(tmp_path, monkeypatch):
    path = run_file(
        tmp_path / "run.h5", eye=[samples([0], 10**18)], late=[samples([20, 30], 10**18)]
    )
    monkeypatch.setenv("BENCHSIDE_STARTED_NS", str(started_ns := time.time_ns()))
    out = Timed()
    with running(Replay(ReplaySettings(file=path, stream="late", speed=100)), out) as until:
        until(lambda: out.segments)
    waited_s = (np.array(out.arrivals) - started_ns) / 1e9
    assert (waited_s > [0.18, 0.28]).all()
    assert waited_s[1] < 15
    assert out.segments[0]["time"].tolist() == [10**18 + 20 * 10**9, 10**18 + 30 * 10**9]


def test_a_killed_process_goes_on_and_a_new_daemon_begins_again(tmp_path, monkeypatch):
    segments = [samples([0, 0.1, 0.2], 10**18, Status.OUTAGE, "Why."), samples([0.3], 10**18)]
    driver = Replay(ReplaySettings(file=run_file(tmp_path / "run.h5", data=segments)))
    out = TrialOutlet()
    for kills in itertools.count():
        assert kills < 20
        out.messages_left = 1
        with suppress(Killed):
            driver.run(out)
            break
    expected = [([0, 1, 2], "outage", "Why."), ([0], "complete", "")]
    assert [(s["v"].tolist(), s.status, s.reason) for s in out.segments] == expected

    monkeypatch.setenv("BENCHSIDE_STARTED_NS", str(time.time_ns() - 10**9))
    out.messages_left = 100
    driver.run(out)
    assert [(s["v"].tolist(), s.status, s.reason) for s in out.segments] == expected * 2


@pytest.mark.parametrize(("stream", "words"), [("", "set `stream`"), ("eyes", 'mean "eye"')])
def test_the_stream_must_be_clear(tmp_path, stream, words):
    settings = ReplaySettings(file=format_1(tmp_path) / MOLAR, stream=stream)
    [finding] = Replay(settings).check()
    assert not finding.ok
    assert words in finding.message


REPLAY = """
[sources.eye]
driver = "replay"
file = "earlier.h5"
stream = "eye"
speed = {eye}

[sources.markers]
driver = "replay"
file = "earlier.h5"
stream = "markers"
speed = {markers}

[stages.trials]
type = "vergence_trials"
input = "markers"
eye = "eye"
"""


@pytest.mark.parametrize("speeds", [{"eye": 3, "markers": 1e6}, {"eye": 1e6, "markers": 3}])
def test_stages_give_the_stored_results_whichever_stream_is_ahead(rig, speeds):
    with open_run(format_1(rig.folder / "lab") / MOLAR) as run:
        streams = {"eye": run["eye"][0], "markers": run["onsets"][0]}
        whole = {
            n: [Segment(s.layout, *s.blocks(), s.status, s.reason)] for n, s in streams.items()
        }
    run_file(rig.folder / "earlier.h5", **whole)
    rig.start(REPLAY.format(**speeds))
    wait_for(lambda: {s["state"] for s in rig.status()["sources"].values()} == {"finished"})
    [path] = rig.stop()
    with open_run(path) as run, open_run(rig.folder / "lab" / MOLAR) as stored:
        assert run["trials"][0]["accepted"].tolist() == [True, False]
        for stream, name in (("eye", "left"), ("trials", "vergence")):
            now, then = run[stream][0], stored[stream][0]
            assert now["time"].tolist() == then["time"].tolist()
            np.testing.assert_allclose(now[name], then[name], rtol=0, atol=1e-5)
    assert "disconnected" in command("verify", path).output
