"""The short form of the campaign's scenarios for kills, stages and clocks."""

import sys

import pytest

from campaign.scenario import scenarios

pytestmark = [pytest.mark.heavy, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]

SHORT = {"kills": 20, "suspensions": 1, "bad-stages": 4, "clocks": 1, "sabotage": 3}


@pytest.mark.parametrize("name", SHORT)
def test_the_promises_hold(tmp_path, name):
    outcome = scenarios()[name].run(tmp_path, SHORT[name], 0)
    assert outcome.violations == []
    assert outcome.figures
