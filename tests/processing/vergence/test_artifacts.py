import numpy as np
import pytest

from benchmarks.vergence_accuracy import BLINK, SACCADE, kappas, lund_labels
from benchside.processing.vergence.artifacts import find_blinks, find_saccades


def fixation(rate_hz):
    time_s = np.arange(2 * rate_hz) / rate_hz
    return time_s, np.random.default_rng(0).normal(0, 0.02, len(time_s))


def jump(time_s, at_s):
    return np.sin(np.pi / 2 * np.clip((time_s - at_s) / 0.035, 0, 1)) ** 2


def test_agreement_with_the_two_people_who_labelled_the_lund_recordings(shared_data):
    labels = lund_labels(sorted(shared_data.glob("eye/lund2013/*.csv")))
    assert min(kappas(labels, SACCADE)) >= 0.8
    assert min(kappas(labels, BLINK)) >= 0.8


@pytest.mark.parametrize("rate_hz", [200, 500, 1000])
def test_a_glance_during_pursuit_is_two_saccades_and_no_blink(rate_hz):
    time_s, noise = fixation(rate_hz)
    position = (noise + 15 * time_s + 6 * (jump(time_s, 0.8) - jump(time_s, 1.05)))[:, None]
    saccades = find_saccades(position, rate_hz)
    assert [each.start / rate_hz for each in saccades] == pytest.approx([0.8, 1.05], abs=0.012)
    assert [each.amplitude_deg for each in saccades] == pytest.approx([6, 6], rel=0.05)
    assert not find_blinks(position, rate_hz).any()


@pytest.mark.parametrize(("size_deg", "rail_deg"), [(5, 99), (-40, 99), (40, 10)])
def test_a_swing_out_and_back_is_a_blink(size_deg, rail_deg):
    time_s, noise = fixation(200)
    lid = size_deg * np.sin(np.pi * np.clip((time_s - 1) / 0.2, 0, 1))
    found_s = time_s[find_blinks(np.minimum(noise + lid, rail_deg)[:, None], 200)]
    assert found_s[[0, -1]] == pytest.approx([1, 1.2], abs=0.03)
