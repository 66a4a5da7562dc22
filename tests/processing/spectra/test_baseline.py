import numpy as np
import pytest
from pybaselines import Baseline

from benchside.processing.spectra import baseline
from benchside.processing.spectra.edge import filter_shadow
from benchside.simulators.hr800 import dentin_map

SPECTRA = dentin_map(37).intensity.astype(float)


@pytest.mark.parametrize("method", ["arpls", "asls"])
@pytest.mark.parametrize(("lam", "max_iter"), [(1e4, 50), (1e7, 50), (1e6, 5)])
def test_agrees_with_pybaselines(method, lam, max_iter):
    peer = [getattr(Baseline(), method)(row, lam, max_iter=max_iter)[0] for row in SPECTRA]
    ours = getattr(baseline, method)(SPECTRA, lam, max_iter=max_iter)
    np.testing.assert_allclose(ours, peer, atol=0.01)


@pytest.mark.parametrize("method", [baseline.arpls, baseline.asls])
def test_a_row_does_not_depend_on_the_rows_beside_it(method):
    np.testing.assert_array_equal(method(SPECTRA[20:21]), method(SPECTRA)[20:21])


@pytest.mark.parametrize("method", [baseline.arpls, baseline.asls])
def test_a_straight_line_is_its_own_baseline(method):
    lines = np.array([np.zeros(300), np.full(300, 7.0), np.linspace(-5, 900, 300)])
    np.testing.assert_allclose(method(lines), lines, atol=0.01)


def test_the_shadow_fills_the_filters_step_and_keeps_a_band_in_it():
    shifts = np.arange(1500.0, -100, -2)
    band = 300 * np.exp(-0.5 * ((shifts - 30) / 4) ** 2)
    spectrum = (50 + 4000 * np.clip((shifts - 80) / 20, 0, 1) + band)[None]
    np.testing.assert_allclose((spectrum + filter_shadow(spectrum, shifts))[0], 4050 + band, atol=1)
