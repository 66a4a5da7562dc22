import numpy as np
import pytest

from benchmarks.raman_real import (
    added_band_kept,
    added_spikes_removed,
    good_spectra,
    read,
    shifts_of,
)
from benchside.processing.spectra.fluorescence import Fluorescence
from benchside.processing.spectra.spikes import despike
from benchside.simulators.hr800 import Conditions, dentin_map


@pytest.fixture
def raman(shared_data):
    return shared_data / "raman"


def test_simulated_spikes_go_and_nothing_else_changes():
    spiky = dentin_map(conditions=Conditions(spike_rate=0.1))
    calm = dentin_map(conditions=Conditions(spike_rate=0))
    cleaned, counts = despike(spiky.intensity)
    assert np.abs(cleaned - calm.intensity).max() < 150
    assert set(np.flatnonzero(counts)) == set(spiky.spikes[:, 0])
    np.testing.assert_array_equal(cleaned[counts == 0], spiky.intensity[counts == 0])


def test_two_spikes_close_together_both_go():
    calm = dentin_map(20, conditions=Conditions(spike_rate=0)).intensity
    spiky = calm.copy()
    spiky[9, [200, 205]] += 20_000, 1000
    cleaned, counts = despike(spiky)
    assert counts[9] == 2
    assert np.abs(cleaned - calm).max() < 100


def test_a_line_of_one_channel_stays_if_the_neighbours_have_it():
    spectra = dentin_map(20, conditions=Conditions(spike_rate=0)).intensity.copy()
    spectra[8:11, 200] += 900, 2000, 1200
    np.testing.assert_array_equal(despike(spectra)[0], spectra)


def test_sparse_counts_are_not_spikes():
    assert not despike(np.random.default_rng(0).poisson(0.1, (200, 1000)))[1].any()


@pytest.mark.parametrize(
    ("name", "places"),
    [
        ("map_saturated_spikes", [(233, 241), (6, 148), (24, 413)]),
        ("series_time_spike", [(38, 102)]),
        ("map_decimal_comma", [(34, 88)]),
    ],
)
def test_real_spikes_go(raman, name, places):
    spectra = read(raman / f"{name}.txt")["intensity"]
    cleaned, _ = despike(spectra)
    for row, channel in places:
        around = np.median(spectra[row, channel - 8 : channel + 9])
        assert abs(cleaned[row, channel] - around) < 0.15 * (spectra[row, channel] - around)


def test_spikes_added_to_real_maps_go_and_few_other_spectra_change(raman):
    maps = {path.stem: good_spectra(path) for path in sorted(raman.glob("map*.txt"))}
    removed = [
        added_spikes_removed(spectra, shifts_of(raman / f"{name}.txt"), (10, 500), 100)
        for name, spectra in maps.items()
    ]
    assert np.concatenate(removed).mean() > 0.95
    del maps["map_saturated_spikes"]
    altered = np.concatenate([despike(spectra)[1] > 0 for spectra in maps.values()])
    assert altered.mean() < 0.005


def test_real_single_spectra_keep_their_sharp_bands(raman):
    paths = sorted(raman.glob("single*.txt"))
    altered = [path.stem for path in paths if despike(read(path)["intensity"])[1].any()]
    assert altered == ["single_header_no_axistype"]  # It has a real spike, at channel 281.


@pytest.mark.parametrize("silicon", ["single_silicon_633", "single_silicon_785"])
@pytest.mark.parametrize(
    "host", ["map_large_4x287", "map_header_gd2o3_aln", "map_unmeasured_bad_coords"]
)
def test_one_point_of_silicon_survives(raman, host, silicon):
    point, axis = read(raman / f"{silicon}.txt"), read(raman / f"{host}.txt")["spectral_axis"]
    spectra = good_spectra(raman / f"{host}.txt")[:30]
    spectra[15] = np.interp(axis, point["spectral_axis"], point["intensity"][0])
    band = np.abs(axis - 520) < 15
    np.testing.assert_array_equal(despike(spectra)[0][15, band], spectra[15, band])


@pytest.mark.parametrize("height", [15, 60, 1000])
def test_silicon_under_one_point_survives_but_a_tall_spike_in_its_place_does_not(raman, height):
    path = raman / "map_decimal_comma.txt"
    spectra, shifts = good_spectra(path), shifts_of(path)
    assert added_band_kept(spectra, shifts, 520.7, height).all()
    spectra[50, np.abs(shifts - 520.7).argmin()] += 5000
    assert despike(spectra, shifts=shifts)[1][50] == 1


def test_spectra_that_do_not_fit_the_axis_are_refused():
    tooth = dentin_map(20)
    with pytest.raises(ValueError, match="1005"):
        despike(tooth.intensity, shifts=tooth.axis[:50])
    with pytest.raises(ValueError, match="the 300 channels of the axis"):
        Fluorescence(tooth.axis[:300]).baselines(tooth.intensity)
