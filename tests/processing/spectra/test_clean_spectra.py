import numpy as np
import pytest

from benchmarks.raman_chain import spectra
from benchmarks.raman_real import read
from benchside.processing.spectra.masks import saturated
from benchside.processing.spectra.stage import CleanSpectra
from benchside.simulators.hr800 import Conditions, dentin_map
from benchside.streams import MemoryOutlet, Status
from benchside.testing import StageConformance, run_stage

TOOTH = dentin_map(70, conditions=Conditions(spike_rate=0.2))


def clean(intensity=TOOTH.intensity, axis=TOOTH.axis, unit="1/cm", out=None, **settings):
    [result] = run_stage(CleanSpectra, settings, spectra(intensity, axis, unit), out=out)
    return result


class TestCleanSpectra(StageConformance):
    stage = CleanSpectra
    rtol = 0

    def example(self):
        return spectra(TOOTH.intensity, TOOTH.axis - 400, x=TOOTH.x)


def test_what_is_left_is_the_samples_bands():
    tooth = dentin_map(300, conditions=Conditions(fluorescence=3))
    result = clean(tooth.intensity)
    found = result["intensity"][tooth.labels == 0].mean(axis=0)
    assert np.corrcoef(found, tooth.pure[0])[0, 1] > 0.98
    like_silicon = np.abs(tooth.axis[tooth.spikes[:, 1]] - 520.7) < 4
    assert set(np.flatnonzero(result["spikes"])) == set(tooth.spikes[~like_silicon, 0])


def test_bad_rows_are_masked_with_their_reason():
    intensity, out = TOOTH.intensity.copy(), MemoryOutlet(source=False)
    intensity[3], intensity[4, 9] = 0, np.nan
    intensity[5] = np.minimum(intensity[5] * 70, 64_000)
    result = clean(intensity, out=out)
    assert list(result["reason"][2:7]) == ["", "unmeasured", "unmeasured", "saturated", ""]
    assert list(np.flatnonzero(result["masked"])) == [3, 4, 5]
    np.testing.assert_array_equal(np.isnan(result["intensity"]).any(axis=1), result["masked"])
    [event] = out.events
    assert event.message.startswith("1 of 70 spectra saturated the detector.")
    assert "mask_saturated = false" in event.message


def test_a_saturated_laser_line_masks_nothing():
    axis = TOOTH.axis - 400
    assert not clean(np.where(np.abs(axis) < 10, 65_535, TOOTH.intensity), axis)["masked"].any()


def test_a_broad_band_is_not_a_flat_top():
    band = 40_000 * np.exp(-0.5 * np.linspace(-3, 3, 1000) ** 2)
    assert not saturated(
        np.vstack([band, np.random.default_rng(0).poisson(band, (500, 1000))])
    ).any()


def test_luminescence_keeps_its_broad_band():
    result = clean(unit="nm", despike=False)
    np.testing.assert_array_equal(result["intensity"], TOOTH.intensity)


def test_the_direction_of_the_axis_does_not_matter():
    backward = clean(TOOTH.intensity[:, ::-1], TOOTH.axis[::-1], despike=False)["intensity"]
    np.testing.assert_allclose(backward[:, ::-1], clean(despike=False)["intensity"], atol=0.1)


@pytest.mark.parametrize(("method", "order"), [("vector", 2), ("peak", np.inf)])
def test_crop_and_normalize(method, order):
    result = clean(crop=(1200, 800), normalize=method, baseline="asls")
    axis = TOOTH.axis
    np.testing.assert_array_equal(result["spectral_axis"], axis[(axis >= 800) & (axis <= 1200)])
    np.testing.assert_allclose(np.linalg.norm(result["intensity"], order, axis=1), 1, rtol=1e-5)


def test_a_crop_off_the_axis_names_both_ranges():
    result = clean(crop=(2800, 3100))
    assert result.status == Status.FAILED
    assert "2800 to 3100" in result.reason
    assert "350 to 1800 1/cm" in result.reason


def test_real_files_have_their_known_bad_rows_masked_and_no_others(shared_data):
    found = {}
    for path in (shared_data / "raman").glob("[ms]*.txt"):
        [result] = run_stage(CleanSpectra, {}, read(path))
        if reasons := list(result["reason"][result["masked"]]):
            found[path.stem] = set(reasons), len(reasons)
        if result.rows == 1:
            assert np.isfinite(result["intensity"]).all()
    assert found == {
        "map_saturated_spikes": ({"saturated"}, 45),
        "map_unmeasured_bad_coords": ({"unmeasured"}, 257),
        "single_header_no_axistype": ({"saturated"}, 1),
    }
