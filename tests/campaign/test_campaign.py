"""The short form of the campaign's scenarios for kills, stages and clocks."""

import sys

import pytest

pytestmark = pytest.mark.heavy
if sys.platform != "linux":
    pytest.skip("the campaign needs Linux", allow_module_level=True)

from campaign.scenario import scenarios

SHORT = {"kills": 20, "suspensions": 1, "bad-stages": 4, "clocks": 1, "sabotage": 3}


@pytest.mark.parametrize("name", SHORT)
def test_the_promises_hold(tmp_path, name):
    outcome = scenarios()[name].run(tmp_path, SHORT[name], 0)
    assert outcome.violations == []
    assert outcome.figures
