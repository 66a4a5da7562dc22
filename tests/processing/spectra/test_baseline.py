import numpy as np
import pytest
from pybaselines import Baseline

from benchmarks.raman_chain import run_chain
from benchmarks.raman_real import read
from benchmarks.spectra_accuracy import BROAD_BANDS, fluorescence_left, height_kept
from benchside.processing.spectra import baseline
from benchside.processing.spectra.edge import filter_shadow
from benchside.processing.spectra.envelopes import modpoly, rubberband
from benchside.simulators.hr800 import dentin_map

SPECTRA = dentin_map(37).intensity.astype(float)
AXIS = dentin_map().axis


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


def test_the_polynomial_agrees_with_pybaselines():
    peer = [Baseline(AXIS).modpoly(row, poly_order=4)[0] for row in SPECTRA]
    np.testing.assert_allclose(modpoly(SPECTRA, AXIS, 4), peer, atol=1e-6)


@pytest.mark.parametrize("direction", [1, -1])
def test_the_rubber_band_agrees_with_pybaselines(direction):
    peer = np.array([Baseline(AXIS).rubberband(row)[0] for row in SPECTRA])
    ours = rubberband(SPECTRA[:, ::direction], AXIS[::direction])
    np.testing.assert_allclose(ours[:, ::direction], peer, atol=1e-6)


@pytest.mark.parametrize("name", BROAD_BANDS)
def test_the_default_keeps_broad_bands(name):
    assert 0.8 < height_kept(name) < 1.1


@pytest.mark.parametrize("name", ["hump", "hump at one end", "decay", "rise"])
def test_the_default_leaves_little_of_strong_fluorescence(name):
    assert fluorescence_left(name) < 0.02


def test_the_real_carbon_map_keeps_its_d_band(shared_data):
    """Where there is little fluorescence, a line under both bands is beyond dispute."""
    raw = read(shared_data / "raman" / "map_saturated_spikes.txt")
    axis, clean = raw["spectral_axis"], run_chain(raw, ["clean"])["clean"]
    dim = clean["background"] < np.nanmedian(clean["background"])
    mean = raw["intensity"][dim].mean(axis=0)
    ends = (np.abs(axis - 950) < 30) | (axis > 1820)
    above_line = mean - np.polyval(np.polyfit(axis[ends], mean[ends], 1), axis)
    d, g = np.abs(axis - 1350).argmin(), np.abs(axis - 1590).argmin()
    cleaned = clean["intensity"][dim].mean(axis=0)
    assert cleaned[d] / cleaned[g] == pytest.approx(above_line[d] / above_line[g], abs=0.05)
    assert cleaned[g] == pytest.approx(above_line[g], rel=0.1)
