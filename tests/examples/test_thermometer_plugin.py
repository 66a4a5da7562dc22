"""The tutorial's package, installed and used as its page says."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchside.recording import open_run
from tests.rig import assert_same_runs, wait_for

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "thermometer"


def test_the_page_shows_the_packages_own_code():
    page = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
    listings = dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", page, re.MULTILINE | re.DOTALL))
    assert len(listings) == 5
    for name, code in listings.items():
        assert code == (EXAMPLE / name).read_text(encoding="utf-8"), name


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment that has the package, which the tests' own never gets."""
    target = tmp_path_factory.mktemp("site")
    install = ["uv", "pip", "install", "--system-certs", "--quiet", "--python", sys.executable]
    subprocess.run(
        [sys.executable, "-m", *install, "--no-deps", "--target", target, EXAMPLE], check=True
    )
    return os.environ | {"PYTHONPATH": str(target)}


@pytest.mark.heavy
def test_its_own_tests_pass_the_conformance_suites(installed, tmp_path):
    shutil.copytree(EXAMPLE / "tests", tmp_path / "tests")
    done = subprocess.run(
        [sys.executable, "-m", "pytest"],
        cwd=tmp_path,
        env=installed,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 15


@pytest.mark.heavy
def test_it_runs_live_and_through_analyze(installed, rig):
    simulated = runpy.run_path(EXAMPLE / "benchside_thermometer" / "simulator.py")["simulated"]
    rig.env = installed
    with simulated() as port:
        text = (EXAMPLE / "benchside.toml").read_text().replace("socket://127.0.0.1:5720", port)
        rig.config.write_text(text)
        assert "can be opened" in rig.cli("check")
        rig.start()
        wait_for(lambda: rig.status()["stages"]["dose"]["rows"] > 30)
        [path] = rig.stop()
    rig.cli("analyze", path, "-o", "again.h5")
    assert_same_runs(rig.folder / "again.h5", path)

    rig.config.write_text(text.replace("reference_c = 43", "reference_c = 44"))
    rig.cli("analyze", path, "-c", rig.config, "-o", "cooler.h5")
    with open_run(path) as live, open_run(rig.folder / "cooler.h5") as cooler:
        assert live["dose"][0]["dose"][-1] > 0
        np.testing.assert_allclose(cooler["dose"][0]["dose"], live["dose"][0]["dose"] / 4, 1e-4)
