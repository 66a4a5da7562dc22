"""`/metrics` and `/healthz` of a real daemon."""

import contextlib
import time
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest

from benchside.simulators.hr800 import dentin_map, write_map
from tests.deploy.monitoring import address_of, assert_promtool_passes, get, scrape
from tests.rig import Rig, wait_for

CONFIGURATION = """
[sources.probe]
driver = "script"

[sources.raman]
driver = "hr800"
folder = "exports"
patience_s = 0.1

[stages.halved]
type = "decimate"
input = "probe"
factor = 2

[stages.broken]
type = "decimate"
input = "probe"
factor = 2
fields = ["absent"]
"""
DYING_DRIVER = """
import os

from benchside.streams.driver import Driver
from benchside.streams.settings import Settings


class Dying(Driver[Settings]):
    def run(self, out):
        out.report("recording")
        out.event("info", "started", "About to die.")
        out.flush()
        os._exit(70)
"""
VOLTS = {"volts": "float64"}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """Shared, so each test looks at what changes while it runs."""
    rig = Rig(tmp_path_factory.mktemp("metrics"))
    (rig.folder / "exports").mkdir()
    try:
        yield rig.start(CONFIGURATION)
    finally:
        rig.kill_all()


@pytest.fixture(scope="module")
def address(daemon):
    return address_of(daemon)


@pytest.fixture
def lab(daemon):
    with daemon.connect() as lab:
        yield lab


def scrape_when(address, key, condition):
    """The first scrape in which the value of `key` meets the condition."""

    def met():
        metrics = scrape(address)
        return key in metrics and condition(metrics[key]) and metrics

    return wait_for(met, interval_s=0.1)


def process_of(lab, name):
    return psutil.Process(wait_for(lambda: lab.status()["processes"].get(name, {}).get("pid")))


@contextlib.contextmanager
def suspended(process):
    process.suspend()
    try:
        wait_for(lambda: process.status() == psutil.STATUS_STOPPED)
        yield
    finally:
        process.resume()


def test_promtool_passes_the_metrics(address, missing):
    status, text = get(address, "/metrics")
    assert "benchside_hub_up 1.0" in text
    assert status == 200
    assert_promtool_passes(missing, "check", "metrics", text=text)


def test_the_counters_agree_with_what_a_script_sent(daemon, address, lab):
    volts = np.ones(1000)
    volts[[5, 6, 700]] = np.nan
    before, began_s = scrape(address), time.time()
    with lab.publish("probe", VOLTS, attributes={"rate_hz": 250}) as probe:
        probe.push_many(volts=volts)
        probe.flush()
        assert scrape(address)["sample_rate_hertz", "probe"] == 250
    lab.new_run()
    after = scrape_when(address, "runs_sealed_total", lambda n: n > before["runs_sealed_total"])

    def added(*key):
        return after[key] - before[key]

    assert added("rows_total", "probe") == 1000
    assert added("rows_total", "halved") == 500
    assert added("lost_samples_total", "probe") == 3
    assert added("journal_bytes_total", "probe") == pytest.approx(1000 * (8 + 8), rel=0.05)
    assert added("stage_failures_total", "broken") == 1
    assert added("stage_failures_total", "halved") == 0
    assert after["runs_sealed_total"] == len(daemon.files())
    assert began_s - 1 < after["last_row_timestamp_seconds", "probe"] < time.time() + 1
    assert 0 < after["silence_seconds", "probe"] < time.time() - began_s
    # A script that has finished is neither silent nor in trouble.
    assert after["sample_rate_hertz", "probe"] == after["source_trouble", "probe"] == 0


def test_files_are_counted_and_a_missing_folder_is_trouble(daemon, address):
    exports = daemon.folder / "exports"
    write_map(dentin_map(12), exports / "tooth.txt")
    (exports / "notes.txt").write_text("This is no spectrum.\n")
    scrape_when(address, ("rows_total", "raman"), lambda rows: rows == 12)
    metrics = scrape_when(address, ("refused_files_total", "raman"), bool)
    assert metrics["refused_files_total", "raman"] == 1
    assert metrics["sample_rate_hertz", "raman"] == metrics["source_trouble", "raman"] == 0
    away = exports.rename(daemon.folder / "away")
    scrape_when(address, ("source_trouble", "raman"), lambda trouble: trouble == 1)
    away.rename(exports)
    scrape_when(address, ("source_trouble", "raman"), lambda trouble: trouble == 0)


def test_what_users_name_adds_no_series_and_is_not_shown(daemon, address, lab):
    before = scrape(address)
    lab.new_run("private run", operator="private operator", sample="private sample")
    lab.mark("private mark")
    for number in range(5):
        with lab.publish(f"private_{number}", VOLTS) as stream:
            stream.push(volts=1)
    assert scrape(address).keys() == before.keys()
    token = urlsplit(daemon.cli("open", "--print").strip()).query.removeprefix("token=")
    shown = get(address, "/metrics")[1] + get(address, "/healthz")[1]
    for text in ("private", daemon.folder.name, token, lab.connection.address.secret):
        assert text not in shown


def test_a_pause_is_shown_and_is_healthy(address, lab):
    lab.pause()
    assert scrape(address)["paused"] == 1
    assert get(address, "/healthz") == (200, "ok\n")
    lab.resume()
    assert scrape(address)["paused"] == 0


def test_lag_grows_while_the_stages_are_stopped_and_falls_again(address, lab):
    lag, calls = ("stage_lag_seconds", "halved"), ("stage_duration_seconds_count", "halved")
    with lab.publish("probe", VOLTS) as probe:
        before = scrape_when(address, lag, lambda seconds: seconds == 0)
        with suspended(process_of(lab, "stages:probe")):
            stopped_s = time.perf_counter()
            probe.push_many(volts=np.ones(100))
            behind = scrape_when(address, lag, lambda seconds: seconds > 2)
            assert behind[lag] == pytest.approx(time.perf_counter() - stopped_s, abs=2)
        assert scrape_when(address, lag, lambda seconds: seconds == 0)[calls] > before[calls]


def test_a_run_waits_as_ready_while_the_recorder_is_stopped(address, lab):
    ready = ("runs_unsealed", "ready")
    wait_for(lambda: not lab.status()["unsealed"])
    with suspended(process_of(lab, "recorder")):
        lab.mark("a row, so that there is a file")
        number = lab.status()["run"]["number"]
        lab.new_run()
        metrics = scrape_when(address, ready, bool)
        assert (metrics[ready], metrics["oldest_unsealed_run", "ready"]) == (1, number)
    assert scrape_when(address, ready, lambda runs: runs == 0)["oldest_unsealed_run", "ready"] == 0


def test_healthz_says_when_the_hub_hangs_or_is_gone(address, lab):
    gone, hub = (503, "the hub does not answer\n"), process_of(lab, "hub")
    with suspended(process_of(lab, "supervisor")):
        with suspended(hub):
            assert get(address, "/healthz") == gone
        wait_for(lambda: get(address, "/healthz") == (200, "ok\n"))
        hub.kill()
        assert get(address, "/healthz") == gone
        metrics = scrape(address)
        assert metrics.pop("hub_up") == 0
        assert [name for name, *_ in metrics] == ["build_info"]
    assert scrape_when(address, ("restarts_total", "hub"), bool)["restarts_total", "hub"] == 1
    assert get(address, "/healthz") == (200, "ok\n")


def test_a_full_disk_is_unhealthy(rig):
    address = address_of(rig.start("[recording]\nmin_free_mb = 1e12\n"))
    assert get(address, "/healthz") == (503, "the disk is full\n")
    metrics = scrape(address)
    assert metrics["disk_full"] == 1
    # A disk that is full must have a tenth more than its floor before recording goes on.
    assert metrics["disk_room_bytes"] == pytest.approx(metrics["disk_free_bytes"] - 1.1e18)


def test_a_driver_that_keeps_dying_is_in_trouble_whatever_it_last_said(rig):
    (info := rig.folder / "dying-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: dying\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[benchside.drivers]\ndying = dying:Dying\n")
    (rig.folder / "dying.py").write_text(DYING_DRIVER)
    rig.env["PYTHONPATH"] = str(rig.folder)
    address = address_of(rig.start('[sources.frail]\ndriver = "dying"\n'))
    scrape_when(address, ("source_trouble", "frail"), bool)
    assert rig.status()["sources"]["frail"]["state"] == "recording"
