import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.vergence_accuracy import omlab_eye
from benchmarks.vergence_chain import sampled, seconds
from benchside.processing.signals.onsets_stage import Onsets
from benchside.streams import MemoryOutlet, Status
from benchside.testing import StageConformance, run_stage


def pulses(*starts, width=20, length=1000, high=1.0):
    trigger = np.zeros(length)
    for start in starts:
        trigger[start : start + width] = high
    return trigger


def onsets_of(block_rows=None, out=None, settings=None, **channels):
    [found] = run_stage(Onsets, settings or {}, sampled(100, **channels), None, block_rows, out)
    return found


class TestEdges(StageConformance):
    stage = Onsets

    def example(self):
        return sampled(100, trigger=pulses(50, 300, 700))


class TestSteps(StageConformance):
    stage = Onsets

    def example(self):
        return sampled(100, target=np.convolve(pulses(50, 300, 700, high=4), [0.3, 0.4, 0.3]))


@pytest.mark.parametrize(
    ("edge", "expected_s"), [("rising", [3]), ("falling", [0.2, 3.2]), ("both", [0.2, 3, 3.2])]
)
def test_the_chosen_edges_count_but_starting_high_is_none(edge, expected_s):
    found = onsets_of(trigger=pulses(0, 300, high=5), settings={"edge": edge})
    assert seconds(found) == pytest.approx(expected_s)


def test_bounce_within_the_dead_time_is_one_onset():
    assert seconds(onsets_of(trigger=pulses(100, 103, 106, 111, width=1))).tolist() == [1, 1.11]


def test_a_sequence_labels_onsets_and_passes_over_the_returns():
    found = onsets_of(
        trigger=pulses(*range(100, 700, 100)), settings={"sequence": ["near", "", "far", ""]}
    )
    assert found["label"].tolist() == ["near", "far", "near"]
    assert seconds(found).tolist() == [1, 3, 5]


def test_a_sequence_that_starts_again_after_an_outage_says_so():
    first, second = (sampled(100, start_s=start_s, trigger=pulses(100)) for start_s in (0, 20))
    out, first = MemoryOutlet(source=False), dataclasses.replace(first, status=Status.OUTAGE)
    run_stage(Onsets, {"sequence": ["near", "far"]}, [first, second], out=out)
    [event] = out.events
    assert "starts again from 'near'" in event.message


@pytest.mark.parametrize("block_rows", [1, 7, None])
def test_an_edge_hidden_by_lost_samples_is_put_at_their_start(block_rows):
    trigger = pulses(100, 500)
    trigger[90:105] = trigger[505:510] = np.nan
    assert seconds(onsets_of(block_rows, trigger=trigger)).tolist() == [0.9, 5]


def test_a_noisy_slow_target_gives_each_step_once_at_its_middle():
    target = np.convolve(pulses(100, 500, width=200, high=-6), np.full(5, 0.2), "same")
    found = onsets_of(target=target + np.random.default_rng(0).normal(0, 0.03, 1000))
    assert seconds(found).tolist() == [1, 3, 5, 7]
    assert found["step"] == pytest.approx([-6, 6, -6, 6], abs=0.15)


@given(
    st.lists(st.sampled_from([0, 0.2, 1, 5, np.nan]), min_size=1, max_size=60),
    st.integers(1, 9),
    st.sampled_from(["trigger", "target"]),
)
def test_no_split_into_blocks_moves_an_onset(values, block_rows, channel):
    whole, split = (onsets_of(rows, **{channel: values}) for rows in (None, block_rows))
    assert whole.status == Status.COMPLETE
    assert whole["time"].tolist() == split["time"].tolist()
    assert whole["step"].tolist() == split["step"].tolist()


def test_the_real_target_channel_gives_the_listed_steps(shared_data):
    listed = np.loadtxt(
        shared_data / "eye/omlab/target_steps.csv", delimiter=",", skiprows=1, usecols=(0, 3, 4)
    )
    [found] = run_stage(Onsets, {}, omlab_eye(shared_data / "eye"))
    assert seconds(found) == pytest.approx(listed[:, 0], abs=1e-6)
    assert found["step"] == pytest.approx(listed[:, 2] - listed[:, 1], abs=0.2)


@pytest.mark.parametrize("block_rows", [4, None])
def test_a_trigger_that_does_not_fire_is_reported_once_while_samples_still_come(block_rows):
    out, trigger = MemoryOutlet(source=False), pulses(100, length=3000, high=0.3)
    trigger[2500:] = 5
    assert onsets_of(block_rows, out, trigger=trigger).rows == 1
    [event] = out.events
    assert "first 15 s" in event.message
    assert "ranged from 0 to 0.3" in event.message
    assert "`threshold`" in event.message


def test_a_short_recording_with_no_onset_is_reported_at_its_end():
    out = MemoryOutlet(source=False)
    onsets_of(out=out, trigger=pulses())
    assert "stayed at 0" in out.events[0].message
    assert out.detail == out.events[0].message


def test_a_missing_channel_is_named():
    found = onsets_of(triger=pulses(100))
    assert found.status == Status.FAILED
    assert 'no field "trigger"' in found.reason
