"""Broken and clashing plug-ins, as `check`, `serve` and `analyze` meet them."""

import os
from pathlib import Path

import pytest

from benchside.recording import open_run
from benchside.service import plugins
from benchside.service.unavailable import Unavailable
from benchside.simulators.hr800 import dentin_map, write_map
from benchside.streams import Status
from tests.rig import wait_for

TOYS = "tests.processing.runner.toy_stages"
PACKAGES = {
    "rotten": "[benchside.stages]\nstale = rotten:Stale\nquitter = quitter:Stage\nodd = os:getcwd\n"
    "[benchside.drivers]\nrusty = rotten:Rusty\n",
    "one": f"[benchside.stages]\nsum = {TOYS}:RunningSum\npca = {TOYS}:Center\n",
    "two": f"[benchside.stages]\nsum = {TOYS}:Center\n",
}
MISSING = "ModuleNotFoundError: No module named 'vendor_sdk'"
CONFIGURATION = """
[sources.raman]
driver = "hr800"
folder = "exports"
take_existing = true
[sources.device]
driver = "rusty"
port = "COM9"
[stages.mine]
type = "stale"
input = "raman"
gain = 2
[stages.clean]
type = "clean_spectra"
input = "raman"
"""


@pytest.fixture
def site(tmp_path, rig, monkeypatch):
    (site := tmp_path / "site").mkdir()
    for name, points in PACKAGES.items():
        (info := site / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(points)
    (site / "rotten.py").write_text("import vendor_sdk")
    (site / "quitter.py").write_text("raise SystemExit('No licence')")
    rig.env["PYTHONPATH"] = os.pathsep.join([str(site), str(Path(__file__).parents[2])])
    (rig.folder / "exports").mkdir()
    write_map(dentin_map(9), rig.folder / "exports" / "tooth.txt")
    monkeypatch.syspath_prepend(site)
    forget()
    yield
    forget()


def forget():
    plugins._installed.cache_clear()
    plugins.load.cache_clear()


@pytest.mark.usefixtures("site")
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("stale", f'"stale" of the package rotten cannot be loaded. {MISSING}'),
        ("quitter", "No licence"),
        ("odd", "os:getcwd must be a subclass of Transform[YourSettings] or Fit"),
        ("sum", 'write "one:sum" or "two:sum"'),
    ],
)
def test_a_stand_in_says_what_is_wrong(name, reason):
    assert issubclass(stage := plugins.load("stage", name), Unavailable)
    assert reason in stage.reason


@pytest.mark.usefixtures("site")
def test_a_built_in_name_keeps_its_meaning_and_a_package_can_be_named():
    found = [plugins.load("stage", name).__name__ for name in ("pca", "one:pca", "one:sum")]
    assert found == ["PCAStage", "Center", "RunningSum"]


@pytest.mark.usefixtures("site")
def test_check_notes_those_not_in_use_and_passes(rig):
    rig.config.write_text("")
    notes = [line for line in rig.cli("check").splitlines() if line.startswith("note")]
    for name in ("rusty", "stale", "quitter", "odd", "sum", "one:pca"):
        assert sum(f'"{name}"' in note for note in notes) == 1, name


@pytest.mark.usefixtures("site")
def test_those_in_use_are_named_and_stop_no_other(rig):
    rig.config.write_text(CONFIGURATION)
    checked = rig.cli("check", expect=1).splitlines()
    assert [line.split()[:2] for line in checked if MISSING in line] == [
        ["PROBLEM", "device:"],
        ["PROBLEM", "mine:"],
    ]
    rig.start()
    wait_for(lambda: rig.status()["stages"]["clean"]["rows"] == 9)
    device = rig.status()["sources"]["device"]
    assert (device["state"], MISSING in device["detail"]) == ("failed", True)
    [live] = rig.stop()
    assert '"stale" of the package rotten' in rig.log()
    assert '"rusty"' in rig.cli("analyze", "exports", "-c", rig.config, "-o", "out.h5", expect=1)
    for path in (live, rig.folder / "out.h5"):
        with open_run(path) as run:
            assert (run["raman"][0].rows, run["clean"][0].rows) == (9, 9)
            assert (run["mine"][0].status, MISSING in run["mine"][0].reason) == (
                Status.FAILED,
                True,
            )
