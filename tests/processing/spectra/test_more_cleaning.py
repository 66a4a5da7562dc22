import numpy as np
import pytest
from pydantic import ValidationError
from scipy.signal import savgol_filter

from benchmarks.raman_chain import spectra
from benchside.processing.spectra.cleaning import CleanSpectraSettings
from benchside.processing.spectra.smoothing import savgol
from benchside.processing.spectra.stage import CleanSpectra
from benchside.simulators.hr800 import Conditions, dentin_map
from benchside.streams import Status
from benchside.testing import StageConformance, run_stage

TOOTH = dentin_map(70, conditions=Conditions(spike_rate=0))
AXIS, COUNTS = TOOTH.axis, TOOTH.intensity


def clean(intensity=COUNTS, axis=AXIS, unit="1/cm", **settings):
    settings = {"baseline": "none", "despike": False} | settings
    return run_stage(CleanSpectra, settings, spectra(intensity, axis, unit))[0]


class TestEveryStep(StageConformance):
    stage = CleanSpectra
    rtol = 0
    settings = CleanSpectraSettings(
        resample=(400, 1700, 4),
        baseline="polynomial",
        smooth=7,
        normalize="band",
        normalize_band=(920, 990),
    )

    def example(self):
        return spectra(COUNTS, AXIS)


@pytest.mark.parametrize("baseline", ["arpls", "asls", "polynomial", "rubberband", "fluorescence"])
def test_each_baseline_takes_a_slope_away_and_copes_with_dead_rows(baseline):
    band = 500 * np.exp(-0.5 * ((AXIS - 960) / 8) ** 2)
    result = clean([band + 100 + AXIS], baseline=baseline)
    np.testing.assert_allclose(result["intensity"][0], band, atol=15)
    assert clean(np.zeros((3, len(AXIS))), baseline=baseline)["masked"].all()


@pytest.mark.parametrize(
    ("window", "order", "derivative"), [(3, 0, 0), (11, 2, 0), (11, 3, 1), (21, 4, 2), (1005, 2, 1)]
)
def test_smoothing_agrees_with_scipy(window, order, derivative):
    peer = savgol_filter(COUNTS.astype(float), window, order, derivative)
    np.testing.assert_allclose(savgol(COUNTS, window, order, derivative), peer, atol=1e-6)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("derivative", [1, 2])
def test_derivatives_are_along_the_axis_however_it_runs(derivative, direction):
    axis = AXIS[::direction]
    result = clean(
        [1000 * np.sin(axis / 50)], axis, smooth=9, smooth_order=4, derivative=derivative
    )
    truth = np.sin(axis / 50 + derivative * np.pi / 2)
    np.testing.assert_allclose(result["intensity"][0] * 50**derivative / 1000, truth, atol=0.1)


def test_resampling_gives_maps_on_different_axes_the_same_one():
    one = clean(resample=(400, 1700, 2))
    other = clean(COUNTS[:, :20:-1], AXIS[:20:-1], resample=(400, 1700, 2))
    assert one.layout.constants == other.layout.constants
    np.testing.assert_array_equal(one["spectral_axis"], np.arange(400, 1701, 2))
    for result in one, other:
        peer = np.interp(one["spectral_axis"], AXIS, COUNTS[5])
        np.testing.assert_allclose(result["intensity"][5], peer, rtol=1e-6)


def test_wavelengths_become_shifts_and_shifts_stay():
    nm = 1 / (1 / 532 - AXIS * 1e-7)
    result = clean(axis=nm, unit="nm", laser_nm=532, baseline="auto")
    np.testing.assert_allclose(result["spectral_axis"], AXIS)
    assert result.layout.constants["spectral_axis"].unit == "1/cm"
    same = clean(laser_nm=532, baseline="auto")
    np.testing.assert_allclose(result["intensity"], same["intensity"], atol=1e-3)


def test_snv_and_area():
    snv = clean(normalize="snv")["intensity"]
    np.testing.assert_allclose([snv.mean(axis=1) + 1, snv.std(axis=1)], 1, atol=1e-5)
    area = clean(COUNTS[:, ::-1], AXIS[::-1], normalize="area")["intensity"]
    np.testing.assert_allclose(np.trapezoid(area[:, ::-1], AXIS), 1, rtol=1e-5)


def test_a_point_without_the_band_is_masked_and_not_divided_by_noise():
    tooth = dentin_map(200)
    limits = AXIS[[370, 425]]
    result = clean(tooth.intensity, baseline="auto", normalize="band", normalize_band=limits)
    dentin, adhesive = tooth.abundances[:, 0] > 0.3, tooth.abundances[:, 0] < 0.01
    areas = np.trapezoid(result["intensity"][dentin, 370:426], AXIS[370:426])
    np.testing.assert_allclose(areas, 1, rtol=1e-5)
    assert set(result["reason"][adhesive]) == {"too weak to normalize"}


def test_a_reference_is_subtracted_on_its_own_axis_and_is_recorded(tmp_path):
    own = np.arange(2000.0, 100, -3)
    np.savetxt(tmp_path / "glass.csv", np.c_[own, own / 10], delimiter=",")
    result = clean(subtract=tmp_path / "glass.csv", subtract_scale=2)
    np.testing.assert_allclose(result["intensity"], COUNTS - AXIS / 5, atol=1e-3)
    np.testing.assert_allclose(result["subtracted"], AXIS / 5)
    assert result.layout.attributes["subtracted_file"] == "glass.csv"


def test_nothing_is_extrapolated(tmp_path):
    np.savetxt(tmp_path / "short.txt", np.c_[np.arange(300, 1701), np.ones(1401)])
    for settings in (
        {"resample": (300, 1700, 1)},
        {"normalize": "band", "normalize_band": (300, 1700)},
        {"subtract": tmp_path / "short.txt"},
    ):
        result = clean(**settings)
        assert result.status == Status.FAILED
        assert "300 to 1700" in result.reason
        assert "350 to 1800 1/cm" in result.reason


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"smooth": 10}, "odd"),
        ({"derivative": 1}, "needs a window"),
        ({"smooth": 5, "derivative": 1, "normalize": "area"}, "no area"),
        ({"normalize": "band"}, "go together"),
        ({"resample": (400, 1800, 1e-6)}, "65,536"),
        ({"resample": (400, 1800, 2), "crop": (500, 600)}, "leave out"),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        CleanSpectraSettings(**settings)
