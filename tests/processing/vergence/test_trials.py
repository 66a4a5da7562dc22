import dataclasses

import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks.vergence_accuracy import omlab_eye
from benchmarks.vergence_chain import START_NS, recorded, sampled, seconds, trials_of
from benchside.processing.signals.onsets_stage import Onsets
from benchside.processing.vergence.calibration import Calibration
from benchside.processing.vergence.measures import measure
from benchside.processing.vergence.trials import LOST, TrialJudge
from benchside.processing.vergence.trials_stage import VergenceTrials, VergenceTrialsSettings
from benchside.simulators.skalar.model import DualMode
from benchside.streams import TEXT, TIME, Block, Column, Layout, MemoryOutlet, Segment, Status
from benchside.testing import StageConformance, run_stage

SESSION = DualMode(step_deg=6).session(12, seed=1)
TIME_S = np.arange(400) / 200


def in_volts(session):
    left, right = 0.3 * session.left + 1, 0.2 * session.right - 2
    return sampled(session.rate_hz, "V", left=left, right=right, trigger=session.trigger)


def rise(latency_s=0.18, size_deg=4.0):
    return size_deg * (1 - np.exp(-np.maximum(TIME_S - latency_s, 0) / 0.2))


def eyes(vergence, version=0.0):
    noise = np.random.default_rng(0).normal(0, 0.02, (2, 400))
    return np.outer([0.5, -0.5], vergence) + version + noise


class TestVergenceTrials(StageConformance):
    stage = VergenceTrials

    def example(self):
        return run_stage(Onsets, {}, in_volts(SESSION))[0]

    def streams(self):
        return {"eye": in_volts(SESSION)}


@pytest.mark.parametrize("size_deg", [4, -2])
def test_measures_of_an_exponential_are_its_known_ones(size_deg):
    measures = measure(rise(size_deg=size_deg), 200)
    assert measures.amplitude_deg == pytest.approx(abs(size_deg), rel=0.001)
    assert measures.latency_s == pytest.approx(0.18, abs=0.012)
    assert measures.peak_velocity_deg_s == pytest.approx(abs(size_deg) / 0.2, rel=0.1)
    assert measures.settling_time_s == pytest.approx(0.18 + 0.2 * np.log(20), abs=0.01)


@pytest.mark.parametrize("rate_hz", [60, 200, 256, 1000])
@pytest.mark.parametrize("as_recorded", [recorded, in_volts])
def test_exactly_the_spoiled_trials_are_rejected(rate_hz, as_recorded):
    session = DualMode(rate_hz=rate_hz).session(40, blinks=0.2, saccades=0.2, drift=True)
    [trials] = trials_of(as_recorded(session))
    assert trials["accepted"].tolist() == session.clean.tolist()
    blinked = np.searchsorted(session.onsets, session.blinks[:, 0]) - 1
    assert np.flatnonzero(trials["reason"] == LOST).tolist() == blinked.tolist()
    assert set(trials["reason"]) == {"", LOST, "saccade"}


@pytest.mark.parametrize("in_degrees", [True, False])
@pytest.mark.parametrize(
    ("positions", "reason"),
    [
        (eyes(rise(), version=0.3 * (TIME_S > 1)), ""),
        (eyes(rise(), version=rise() / 2), ""),
        (eyes(rise(), version=0.7 * (TIME_S > 0.3)), "saccade"),
        (eyes(0 * rise()), "no response"),
        (eyes(0 * rise(), version=rise() / 2), "no response"),
        (eyes(rise(latency_s=0.03)), "anticipation"),
        (eyes(rise(latency_s=0.7)), "outlier"),
        (eyes(rise() - 0.6 * rise(1.2)), "not held"),
        (eyes(rise()) * [[1], [0]], "flat channel"),
        (eyes(rise()).clip(None, 1.2), "railed channel"),
        ((eyes(rise()) * 4).round(1) / 4, ""),
        (eyes(np.where(abs(TIME_S - 1) < 0.05, np.nan, rise())), LOST),
    ],
)
def test_each_fault_gets_its_reason(positions, reason, in_degrees):
    judge = TrialJudge(200)
    for latency_s in np.linspace(0.16, 0.2, 10):
        assert not judge.judge(eyes(rise(latency_s)), in_degrees=in_degrees).reason
    assert judge.judge(positions, in_degrees=in_degrees).reason == reason


def test_a_saccade_ahead_of_the_step_matters_only_if_nothing_follows():
    before = eyes(0 * rise(), version=-5.0 * (TIME_S < 1.8))[:, 300:]
    trial = TrialJudge(200).judge(eyes(0 * rise()), in_degrees=True, before=before)
    assert (trial.reason, trial.detail) == ("saccade", "about 5.0°, ahead of the step")
    assert not TrialJudge(200).judge(eyes(rise()), in_degrees=True, before=before).reason


def test_a_saccade_within_the_limit_is_named_when_it_is_all_that_happened():
    trial = TrialJudge(200, 2).judge(
        eyes(0 * rise(), 0.9 * (TIME_S > 1)), in_degrees=True, step_deg=4
    )
    assert (trial.reason, trial.detail) == ("no response", "only a saccade of about 0.9°")


def test_degrees_are_kept_and_gain_needs_the_step():
    [trials] = trials_of(recorded(SESSION))
    assert trials["vergence"] == pytest.approx(SESSION.ensemble.responses, abs=0.15)
    assert np.isnan(trials["gain"]).all()
    [trials] = trials_of(recorded(SESSION), step_deg=8)
    assert trials["gain"] == pytest.approx(SESSION.ensemble.responses[:, -1] / 8, abs=0.01)


def test_a_target_in_degrees_gives_the_step_and_the_condition():
    eye = sampled(200, left=SESSION.left, right=SESSION.right, target=SESSION.target)
    [trials] = trials_of(eye)
    assert trials["condition"].tolist() == ["convergence, 6°", "divergence, 6°"] * 12
    assert trials["gain"] == pytest.approx(np.ones(24), abs=0.1)


@pytest.mark.parametrize(("settings", "final_deg"), [({}, 4), ({"step_deg": 6}, 6)])
def test_volts_are_scaled_to_the_step_and_claim_no_gain(settings, final_deg):
    [trials] = trials_of(in_volts(SESSION), **settings)
    assert trials["vergence"][:, -50:].mean(axis=1) == pytest.approx(np.full(12, final_deg))
    assert np.isnan(trials["gain"]).all()
    assert set(trials["scaling"]) == {"per response"}


def test_a_calibration_gives_degrees_and_outlives_its_file(tmp_path):
    Calibration.fit([1, 4], [-2, 0], [0, 10]).save(tmp_path / "eye.toml")
    table, beside = {"calibration": "eye.toml", "step_deg": 6}, {"folder": tmp_path}
    stored = VergenceTrialsSettings.model_validate(table, context=beside).model_dump(mode="json")
    (tmp_path / "eye.toml").unlink()
    [trials] = trials_of(in_volts(SESSION), **stored)
    assert trials["gain"] == pytest.approx(SESSION.ensemble.responses[:, -1] / 6, abs=0.01)
    assert trials.layout.attributes["calibration"]["right"]["degrees_per_volt"] == pytest.approx(5)
    with pytest.raises(ValidationError, match="benchside calibrate"):
        VergenceTrialsSettings.model_validate(table, context=beside)


def test_a_dropped_sample_is_bridged_and_counted_but_a_gap_rejects():
    eye = recorded(SESSION)
    eye["left"][SESSION.onsets[0] + 50 : SESSION.onsets[0] + 52] = np.nan
    eye["left"][SESSION.onsets[1] + 50 : SESSION.onsets[1] + 56] = np.nan
    [trials] = trials_of(eye)
    assert trials["lost_samples"][:3].tolist() == [2, 6, 0]
    assert trials["reason"][:3].tolist() == ["", LOST, ""]
    assert np.isnan(trials["vergence"][:3]).sum(axis=1).tolist() == [0, 6, 0]


def test_an_outage_cuts_a_trial_short_and_the_operator_is_told():
    eye, out = recorded(SESSION), MemoryOutlet(source=False)
    block = eye.block.take(slice(SESSION.onsets[2] + 300))
    trials_of(
        dataclasses.replace(eye, block=block, status=Status.OUTAGE, reason="Unplugged."), out=out
    )
    assert out.detail == "Trial 3 rejected: cut short (Unplugged). 2 accepted so far."


def test_markers_between_samples_start_trials_under_their_labels():
    time_ns = START_NS + SESSION.onsets[:3] * 5_000_000 + 1_234_567
    layout = Layout({"time": TIME, "label": Column(TEXT)})
    marks = Segment(layout, Block(time=time_ns, label=["dim", "sneeze", "bright"]))
    settings = {"labels": ["dim", "bright"]}
    [trials] = run_stage(VergenceTrials, settings, marks, {"eye": recorded(SESSION)})
    assert trials["condition"].tolist() == ["convergence, dim", "convergence, bright"]
    assert trials["accepted"].all()
    [trials] = run_stage(VergenceTrials, settings, marks, {"eye": []})
    assert trials["reason"].tolist() == ["cut short"] * 2


def test_a_real_saccade_experiment_gives_no_vergence_trial(shared_data):
    eye = omlab_eye(shared_data / "eye")
    [trials] = trials_of(eye)
    assert trials.rows == 350
    assert not trials["accepted"].any()

    since_s = np.array([38.75, 42.04, 42.7, 50.95, 51.5]) - seconds(trials)[:, None]
    lost = ((since_s > 0) & (since_s < 2)).any(axis=1)
    assert ((trials["reason"] == LOST) == lost).all()

    # The person often moved before the target did, and sometimes not at all.
    version = (eye["left"] + eye["right"]) / 2
    jumps_deg = np.abs(version[15:] - version[:-15])
    starts = np.searchsorted(eye["time"], trials["time"])
    jumped = np.array([jumps_deg[start - 240 : start + 985].max() > 0.75 for start in starts])
    assert set(trials["reason"][:-1][(jumped & ~lost)[:-1]]) == {"saccade"}
