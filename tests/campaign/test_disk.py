"""The short form of the campaign's scenarios for disks, power cuts and neighbours."""

import shutil
import subprocess
import sys

import pytest

from campaign.scenario import scenarios

pytestmark = pytest.mark.heavy
if sys.platform != "linux":
    pytest.skip("the campaign needs Linux", allow_module_level=True)


SHORT = {
    "bit-flips": 24,
    "live-flip": 5,
    "power-cuts-without-fsync": 1,
    "neighbours": 2,
    "hub-limits": 7,
}


@pytest.mark.parametrize("name", SHORT)
def test_the_promises_hold(tmp_path, name):
    outcome = scenarios()[name].run(tmp_path, SHORT[name], 0)
    assert outcome.violations == []
    assert outcome.figures


def test_power_cuts_cost_only_the_last_moments(tmp_path):
    assert scenarios()["power-cuts"].run(tmp_path, 2, 0, slack_s=1.5).violations == []


def test_recording_outlasts_each_fault_of_a_real_disk(tmp_path, missing):
    trial = ["unshare", "--mount", "--map-root-user", "true"]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        missing("needs a mount namespace")
    assert scenarios()["disk-faults"].run(tmp_path, 1, 0).violations == []
