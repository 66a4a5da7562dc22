from typing import ClassVar

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import signal

from benchmarks.vergence_chain import sampled, seconds
from benchside.processing.signals.filter_stages import Decimate, Filter
from benchside.streams import TIME, Block, Column, Layout, Segment, Status
from benchside.testing import StageConformance, run_stage

TIME_S = np.arange(2000) / 1000


def wave(frequency_hz, time_s=TIME_S):
    return np.sin(2 * np.pi * frequency_hz * time_s)


def noisy(rows=300):
    left = 5 + np.random.default_rng(0).normal(size=rows)
    left[:2] = left[100:104] = np.nan
    return sampled(1000, left=left, trigger=np.arange(rows) % 37 == 4)


class TestFilter(StageConformance):
    stage = Filter
    settings: ClassVar = {"lowpass_hz": 40, "highpass_hz": 1, "notch_hz": 50}

    def example(self):
        return noisy()


class TestDecimate(StageConformance):
    stage = Decimate
    settings: ClassVar = {"factor": 5}

    def example(self):
        return noisy()


def test_filtering_equals_scipy_started_at_rest_and_spares_the_trigger():
    eye = sampled(1000, left=3 + wave(5) + wave(200), trigger=TIME_S > 1)
    [result] = run_stage(Filter, {"lowpass_hz": 30}, eye, block_rows=17)
    b, a = signal.butter(4, 30, fs=1000)
    expected, _ = signal.lfilter(b, a, eye["left"], zi=3 * signal.lfilter_zi(b, a))
    assert result["left"] == pytest.approx(expected, abs=1e-5)
    assert (result["trigger"] == eye["trigger"]).all()


def test_a_notch_removes_hum_and_a_highpass_the_offset():
    eye = sampled(1000, left=7 + wave(50))
    [result] = run_stage(Filter, {"notch_hz": 50, "highpass_hz": 5}, eye)
    assert np.abs(result["left"][1500:]).max() < 0.01


def test_lost_samples_stay_lost_and_spoil_no_others():
    [result] = run_stage(Filter, {"lowpass_hz": 30}, noisy())
    assert (np.isnan(result["left"]) == np.isnan(noisy()["left"])).all()
    assert np.nanmax(np.abs(result["left"] - 5)) < 1


@pytest.mark.parametrize(
    ("stage", "settings"), [(Filter, {"lowpass_hz": 30}), (Decimate, {"factor": 4})]
)
def test_counts_in_several_channels_become_floats(stage, settings):
    layout = Layout({"counts": Column("int16", (2,)), "time": TIME}, attributes={"rate_hz": 1000})
    block = Block(counts=np.tile(np.int16([3, -7]), (50, 1)), time=np.arange(50))
    [result] = run_stage(stage, {**settings, "fields": ["counts"]}, Segment(layout, block))
    assert result["counts"].dtype == float
    assert result["counts"] == pytest.approx(np.tile([3, -7], (result.rows, 1)))


def test_an_impossible_filter_is_refused():
    [result] = run_stage(Filter, {"lowpass_hz": 500}, noisy())
    assert result.status == Status.FAILED
    assert "below 500 Hz" in result.reason
    with pytest.raises(ValidationError, match="nothing would pass"):
        run_stage(Filter, {"lowpass_hz": 5, "highpass_hz": 50}, noisy())


def test_decimating_neither_delays_nor_aliases():
    [result] = run_stage(Decimate, {"factor": 5}, sampled(1000, left=wave(10) + wave(130)))
    assert result.layout.attributes["rate_hz"] == 200
    assert seconds(result) == pytest.approx(TIME_S[::5])
    assert result["left"][10:-10] == pytest.approx(wave(10, seconds(result))[10:-10], abs=0.01)


def test_decimating_keeps_the_shortest_pulses_and_marks_lost_samples():
    [result] = run_stage(Decimate, {"factor": 5}, noisy())
    assert np.flatnonzero(result["trigger"]).tolist() == [round(i / 5) for i in range(4, 300, 37)]
    assert np.flatnonzero(np.isnan(result["left"])).tolist() == [0, 20, 21]
