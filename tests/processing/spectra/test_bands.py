import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks.raman_chain import run_chain, spectra
from benchmarks.raman_real import read
from benchside.processing.spectra.bands_stage import Bands, BandsSettings
from benchside.simulators.hr800 import dentin_map
from benchside.streams import Status
from benchside.testing import StageConformance, run_stage

TOOTH = dentin_map(200)
AXIS = TOOTH.axis
SETTINGS = {
    "bands": {"phosphate": (920, 990), "amide": (1600, 1720)},
    "ratios": {"matrix_to_mineral": "amide / phosphate", "crystallinity": "1/phosphate.width"},
}


def measure(rows, axis=AXIS, limits=(880, 1040), **settings):
    return run_stage(Bands, {"bands": {"b": limits}} | settings, spectra(rows, axis))[0]


def gaussians(positions, width, height=600):
    return height * 0.5 ** (2 * (AXIS - np.reshape(positions, (-1, 1))) / width) ** 2


class TestBands(StageConformance):
    stage = Bands
    settings = SETTINGS
    rtol = 0

    def example(self):
        return spectra(TOOTH.intensity[:70], AXIS, x=TOOTH.x[:70])


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("width", [6, 17, 45])
def test_a_band_on_a_slope_gives_its_true_measures_between_channels(width, direction):
    positions = np.linspace(958, 961, 13)
    rows = gaussians(positions, width) + 300 + AXIS
    found = measure(rows[:, ::direction], AXIS[::direction])
    np.testing.assert_allclose(found["b_position"], positions, atol=0.05)
    np.testing.assert_allclose(found["b_height"], 600, rtol=0.02)
    np.testing.assert_allclose(found["b_width"], width, rtol=0.03)
    np.testing.assert_allclose(found["b_area"], 600 * width * np.sqrt(np.pi / np.log(16)), 2e-3)


@pytest.mark.parametrize(("height", "width"), [(600, 17), (100, 25), (75, 56)])
def test_noise_does_not_make_a_band_higher_or_narrower(height, width):
    rows = np.random.default_rng(0).normal(gaussians([960] * 400, width, height), 27)
    found = measure(rows, above="zero")
    assert np.median(found["b_height"]) == pytest.approx(height, rel=0.07)
    assert np.nanmedian(found["b_width"]) == pytest.approx(width, rel=0.1)
    assert np.nanstd(found["b_position"]) < 0.1 * width
    assert np.isnan(found["b_position"]).mean() < 0.05


def test_a_neighbour_in_the_range_is_no_part_of_the_width():
    found = measure(gaussians(960, 17) + gaussians(1005, 12, 500), above="zero")
    assert found["b_width"][0] == pytest.approx(17, rel=0.02)


def test_a_flank_has_no_position_or_width():
    found = measure(gaussians(960, 60), limits=(980, 1040), above="zero")
    assert np.isnan([found["b_position"], found["b_width"]]).all()


@pytest.mark.parametrize("smooth", [None, 11])
def test_ratios_are_given_only_where_there_is_a_band_to_divide_by(smooth):
    clean = run_chain(spectra(TOOTH.intensity, AXIS), ["clean"], clean={"smooth": smooth})["clean"]
    [found] = run_stage(Bands, SETTINGS, clean)
    dentin, adhesive = TOOTH.abundances[:, 0] > 0.95, TOOTH.abundances[:, 0] < 0.01
    amide, phosphate = (
        np.trapezoid(TOOTH.pure[0, inside], AXIS[inside])
        for inside in (np.abs(AXIS - 1660) < 60, np.abs(AXIS - 955) < 35)
    )
    assert np.median(found["matrix_to_mineral"][dentin]) == pytest.approx(amide / phosphate, 0.1)
    assert np.median(found["crystallinity"][dentin]) == pytest.approx(1 / 17.3, 0.06)
    assert np.isnan(found["matrix_to_mineral"][adhesive]).all()
    assert np.isnan(found["phosphate_position"][adhesive]).all()


@pytest.mark.parametrize("name", ["polystyrene_633", "polystyrene_785", "calcite_633"])
def test_a_real_band_lies_at_its_highest_channel(shared_data, name):
    raw = read(shared_data / "raman" / f"single_{name}.txt")
    axis, counts = raw["spectral_axis"], raw["intensity"][0]
    [found] = run_stage(Bands, {"bands": {"b": (950, 1130)}, "above": "zero"}, raw)
    top = (counts * (np.abs(axis - 1040) < 90)).argmax()
    assert axis[top - 1] < found["b_position"][0] < axis[top + 1]
    assert found["b_height"][0] == pytest.approx(counts[top], rel=0.05)


@pytest.mark.parametrize("limits", [(2800, 3000), (1750, 1850), (960.1, 960.2)])
def test_a_band_off_the_axis_names_both_ranges(limits):
    found = measure(TOOTH.intensity, limits=limits)
    assert found.status == Status.FAILED
    assert f'"b", from {limits[0]} to {limits[1]}' in found.reason
    assert "350 to 1800 1/cm" in found.reason


def test_a_ratio_cannot_replace_a_field():
    segment = spectra(TOOTH.intensity, AXIS, x=TOOTH.x)
    [found] = run_stage(Bands, SETTINGS | {"ratios": {"x": "amide / phosphate"}}, segment)
    assert 'a field "x" already' in found.reason


@pytest.mark.parametrize(
    ("ratio", "message"),
    [
        ("amide / phospate", 'Did you mean "phosphate"'),
        ("amide.heigth / phosphate", 'Did you mean "height"'),
        ("amide", "a / b"),
    ],
)
def test_a_mistyped_ratio_is_refused(ratio, message):
    with pytest.raises(ValidationError, match=message):
        BandsSettings(bands=SETTINGS["bands"], ratios={"r": ratio})
