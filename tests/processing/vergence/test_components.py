import dataclasses
from functools import cache
from typing import ClassVar

import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks.peers.vergence_script import with_scikit_learn
from benchmarks.vergence_accuracy import DELAYS_S, ensembles, saccade_ensemble, score
from benchmarks.vergence_chain import components_of, recorded, trials_of
from benchside.processing.vergence.components import DualModeComponents
from benchside.processing.vergence.components_stage import VergenceComponents
from benchside.simulators.skalar.model import DualMode
from benchside.streams import MemoryOutlet, Status
from benchside.testing import StageConformance

METHODS = ["regression", "constrained", "fastica", "jade"]
ENSEMBLE = DualMode().ensemble(40)
SESSION = DualMode(step_deg=6).session(34, saccades=0.15, trigger_on_return=True)


@cache
def session_trials():
    return trials_of(recorded(SESSION))[0]


def some(rows):
    return dataclasses.replace(session_trials(), block=session_trials().block.take(rows))


def rms(values):
    return np.sqrt(np.mean(values**2))


class TestVergenceComponents(StageConformance):
    stage = VergenceComponents
    settings: ClassVar = {"min_trials": 5, "bootstrap": 10}

    def example(self):
        return some(slice(20))


@pytest.mark.parametrize("delay_s", DELAYS_S)
def test_the_transient_is_recovered_and_its_absence_is_flagged(delay_s):
    clear, without = ensembles(delay_s), ensembles(delay_s, pulse_height_deg=0)
    for options, limit_deg in (({}, 0.3), ({"method": "fastica"}, 0.4)):
        error_deg, unresolved = score(clear, **options)
        assert error_deg <= limit_deg
        assert unresolved <= 0.05
        assert score(without, **options)[1] >= 0.95


@pytest.mark.parametrize("method", METHODS)
def test_real_saccades_are_unresolved(shared_data, method):
    fit = DualModeComponents(500, method).fit(saccade_ensemble(shared_data / "eye"))
    assert not fit.resolved_
    assert "latency" in fit.doubt_


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise_deg", [0, 0.05])
def test_responses_that_differ_only_by_noise_are_unresolved(method, noise_deg):
    noise = np.random.default_rng(0).normal(0, noise_deg, ENSEMBLE.responses.shape)
    fit = DualModeComponents(200, method).fit(ENSEMBLE.transient + ENSEMBLE.sustained + noise)
    assert not fit.resolved_
    assert np.isfinite(fit.bands(5)).all()


@pytest.mark.parametrize("method", METHODS)
def test_components_add_up_to_the_mean_and_follow_its_sign_and_size(method):
    fit = DualModeComponents(200, method).fit(ENSEMBLE.responses)
    assert rms(fit.transient_ + fit.sustained_ - ENSEMBLE.responses.mean(axis=0)) < 0.02
    other = DualModeComponents(200, method).fit(3 - 0.5 * ENSEMBLE.responses)
    assert other.transient_ == pytest.approx(-0.5 * fit.transient_, abs=1e-4)


def test_the_papers_method_equals_scikit_learns():
    responses = DualMode(delay_s=0.05).ensemble(40).responses
    fit = DualModeComponents(200, "fastica", early_rotation=False).fit(responses)
    assert fit.transient_ == pytest.approx(with_scikit_learn(responses), abs=0.01)


def test_the_early_rotation_lifts_the_dip_and_leaves_the_end():
    responses = DualMode(delay_s=0).ensemble(40).responses
    plain = DualModeComponents(200, "fastica", early_rotation=False).fit(responses)
    rotated = DualModeComponents(200, "fastica").fit(responses)
    assert plain.sustained_.min() < -0.3 < -0.1 < rotated.sustained_.min()
    assert (rotated.sustained_[300:] == plain.sustained_[300:]).all()


def test_jade_recovers_from_its_wrong_optimum():
    simulated = ensembles(0.2)
    fits = [DualModeComponents(200, "jade").fit(each.responses) for each in simulated]
    errors = np.array(
        [rms(f.transient_ - e.transient) for f, e in zip(fits, simulated, strict=True)]
    )
    assert np.mean([fit.resolved_ for fit in fits]) >= 0.95
    assert errors[[fit.resolved_ for fit in fits]].max() < 0.6


def test_alignment_undoes_differences_in_latency():
    shifts = np.random.default_rng(0).integers(-12, 13, (40, 1))
    shifted = np.take_along_axis(ENSEMBLE.responses, (np.arange(400) + shifts).clip(0, 399), 1)
    fit = DualModeComponents(200, align=True).fit(shifted)
    assert fit.resolved_
    assert fit.transient_.max() == pytest.approx(ENSEMBLE.transient.max(), rel=0.1)
    assert not DualModeComponents(200).fit(shifted).resolved_


@pytest.mark.parametrize("trials", [40, 500])
def test_the_scree_equals_singular_values(trials):
    responses = DualMode().ensemble(trials).responses
    responses = responses - responses[:, :20].mean(axis=1, keepdims=True)
    expected = np.linalg.svdvals(responses)[:10] ** 2 / responses.size
    assert DualModeComponents(200).fit(responses).scree_ == pytest.approx(expected)


def test_bands_are_as_wide_as_the_spread_between_repeated_experiments():
    fits = [DualModeComponents(200).fit(DualMode().ensemble(seed=s).responses) for s in range(60)]
    spread = np.ptp(np.percentile([fit.transient_[100] for fit in fits], [2.5, 97.5]))
    widths = [np.ptp(fit.bands()[0, :, 100]) for fit in fits[:8]]
    assert np.mean(widths) == pytest.approx(spread, rel=0.3)


def test_conditions_are_kept_apart_across_an_outage():
    out = MemoryOutlet(source=False)
    result = components_of([some(slice(30)), some(slice(30, None))], out)
    assert result["condition"].tolist() == ["convergence", "divergence"]
    assert result["trials"].tolist() == [SESSION.clean.sum(), 34]
    assert result["resolved"].all()
    truth = SESSION.ensemble.transients[SESSION.clean].mean(axis=0)
    assert result["time_s"] == pytest.approx(SESSION.ensemble.time_s)
    assert result["transient"][0].max() == pytest.approx(truth.max(), rel=0.2)
    assert result["transient"][1].min() == pytest.approx(-truth.max(), rel=0.2)
    direct = DualModeComponents(200).fit(SESSION.ensemble.responses[SESSION.clean])
    assert rms(result["transient"][0] - direct.transient_) < 0.05
    assert (result["transient_low"] <= result["transient_high"]).all()
    assert result["main_sequence"] == pytest.approx(result["peak_velocity"] / 6, rel=0.1)
    assert "divergence: 34 clean trials; the transient peaks at" in out.detail


def test_too_few_clean_trials_give_the_count():
    clean = SESSION.clean[:20].sum()
    result = components_of(some(slice(40)))
    assert (result.status, result.rows) == (Status.SKIPPED, 0)
    assert f"convergence has {clean} and divergence has 20 of the 25 needed" in result.reason
    assert f"saccade {20 - clean}" in result.reason
    result = components_of(some(slice(40)), min_trials=20)
    assert result["condition"].tolist() == ["divergence"]
    assert result.layout.attributes["too_few"] == {"convergence": clean}


def test_an_outlier_among_the_first_trials_is_left_out():
    trials = some(np.arange(1, 68, 2))
    trials["vergence"][0] *= 2
    result = components_of(trials)
    assert (result["trials"][0], result["outliers"][0]) == (33, 1)


def test_a_setting_that_would_do_nothing_is_refused():
    with pytest.raises(ValidationError, match="fastica"):
        components_of(some(slice(1)), fit_from_s=0.3)
    assert "too little" in components_of(session_trials(), method="jade", fit_from_s=2).reason
