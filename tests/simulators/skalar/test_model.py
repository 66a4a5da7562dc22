import numpy as np
import pytest
from scipy.integrate import solve_ivp

from benchside.simulators.skalar.model import DualMode


class NoVariation:
    def standard_normal(self, shape):
        return np.zeros(shape)


def test_a_response_solves_the_models_differential_equations():
    def slopes(t, state):
        loop, slow, eye = state
        drive = loop + 5.0 * (0.18 <= t < 0.30)
        feedback = min(10 * (4 - loop), 14) if t >= 0.23 else 0
        return [feedback, (drive - slow) / 0.224, (slow - eye) / 0.013]

    time_s, transient, sustained = DualMode(delay_s=0.05)._components(1, 2.0, NoVariation())
    solved = solve_ivp(slopes, (0, 2), [0, 0, 0], t_eval=time_s, max_step=0.001, rtol=1e-7)
    np.testing.assert_allclose((transient + sustained)[0], solved.y[2], atol=0.003)


def test_an_ensemble_is_its_two_parts_and_noise():
    ensemble = DualMode().ensemble(200, seed=1)
    noise = ensemble.responses - ensemble.transients - ensemble.sustaineds
    assert noise.std() == pytest.approx(0.03, rel=0.02)
    assert ensemble.sustained[-1] == pytest.approx(4, abs=0.05)
    assert not DualMode(pulse_height_deg=0).ensemble().transients.any()


def test_a_session_holds_its_true_responses_wherever_it_is_clean():
    session = DualMode().session(30, seed=2, blinks=0.3, saccades=0.3)
    assert np.array_equal(np.flatnonzero(np.diff(session.trigger) > 0) + 1, session.onsets)
    windows = session.onsets[:, None] + np.arange(400)
    error = np.abs(session.left[windows] - session.ensemble.responses / 2).max(axis=1)
    assert np.array_equal(error < 0.15, session.clean)
    assert 0 < session.clean.sum() < 30
