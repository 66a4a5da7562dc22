"""The template's four stages together, with their defaults."""

import dataclasses

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.raman_accuracy import unmixed_dentin
from benchmarks.raman_chain import run_chain, spectra
from benchmarks.raman_real import read
from benchside.simulators.hr800 import Conditions, dentin_map, mixture_map
from benchside.streams import Status


def analyze(sample):
    return run_chain(spectra(sample.intensity, sample.axis))


@pytest.mark.parametrize("seed", range(100, 105))
def test_three_clusters_are_dentin_tubules_and_adhesive(seed):
    tooth = dentin_map(seed=seed)
    assert adjusted_rand_score(tooth.labels, analyze(tooth)["clusters"]["label_k3"]) >= 0.9


@pytest.mark.parametrize(("tubule", "focus"), [((0.6, 0), 0.08), ((0.7, 0.2), 0.15)])
def test_tubules_may_differ_in_brightness_or_in_shape(tubule, focus):
    tooth = unmixed_dentin(tubule, focus, seed=100)
    assert adjusted_rand_score(tooth.labels, analyze(tooth)["clusters"]["label"]) >= 0.9


@pytest.mark.parametrize("steps", [2, 3, 4])
@pytest.mark.parametrize("seed", [0, 1])
def test_the_steps_of_a_straight_border_do_not_displace_dim_tubules(steps, seed):
    y, x = np.divmod(np.arange(569), 30)
    labels = np.where(x >= 18, 2, (x + y) % 7 < 2)
    abundances = np.array([(1, 0), (0.35, 0), (0, 1)])[labels]
    border = (x >= 18) & (x < 18 + steps)
    resin = (x[border] - 17) / (steps + 1)
    abundances[border] = np.c_[1 - resin, resin]
    tooth = dataclasses.replace(dentin_map(seed=seed), abundances=abundances)
    found = analyze(tooth)["clusters"]
    for field in "label_k3", "label":
        assert adjusted_rand_score(labels[~border], found[field][~border]) >= 0.9


@pytest.mark.parametrize("focus", [0.05, 0.2])
@pytest.mark.parametrize("materials", [2, 3, 4, 5])
def test_the_suggested_clusters_are_the_materials(materials, focus):
    grains = mixture_map(materials, seed=100, conditions=Conditions(focus=focus))
    assert adjusted_rand_score(grains.labels, analyze(grains)["clusters"]["label"]) >= 0.9


def test_rounding_differences_change_no_label():
    tooth = dentin_map()
    nudged = tooth.intensity * np.random.default_rng(0).uniform(1 - 2e-7, 1 + 2e-7, (569, 1005))
    one, other = analyze(tooth), run_chain(spectra(nudged, tooth.axis))
    np.testing.assert_allclose(one["ica"]["scores"], other["ica"]["scores"], atol=1e-3)
    for k in range(2, 6):
        np.testing.assert_array_equal(*(r["clusters"][f"label_k{k}"] for r in (one, other)))


def test_a_uniform_sample_is_said_to_have_no_structure():
    tooth = dentin_map(conditions=Conditions(focus=0))
    results = analyze(dataclasses.replace(tooth, abundances=np.tile([1.0, 0], (569, 1))))
    for name in "pca", "ica", "clusters":
        assert results[name].rows == 569
        assert "above the noise" in results[name].layout.attributes["note"]


def test_a_single_spectrum_is_cleaned_without_complaint():
    results = analyze(dentin_map(1))
    assert np.isfinite(results["clean"]["intensity"]).all()
    for name in "pca", "ica", "clusters":
        assert (results[name].status, results[name].reason) == (Status.SKIPPED, "")


def test_no_component_or_cluster_of_a_real_map_is_one_point(shared_data):
    for path in (shared_data / "raman").glob("map*.txt"):
        results = run_chain(read(path))
        squares = results["ica"]["scores"] ** 2
        assert (np.nanmax(squares, axis=0) / np.nansum(squares, axis=0)).max() < 0.6, path.name
        labels = results["clusters"]["label"]
        np.testing.assert_array_equal(labels < 0, results["clean"]["masked"])
        assert np.bincount(labels[labels >= 0]).min() > 3, path.name


def test_the_real_map_of_two_ceramics_has_a_cluster_for_each(shared_data):
    found = run_chain(read(shared_data / "raman" / "map_header_gd2o3_aln.txt"))["clusters"]
    assert found.layout.attributes["suggested_k"] == 2
    strongest = np.sort(found["spectral_axis"][found["mean_k2"].argmax(axis=1)])
    np.testing.assert_allclose(strongest, [361, 657], atol=4)  # Gd2O3 and AlN.


def test_a_real_map_of_fluorescence_alone_says_so(shared_data):
    found = run_chain(read(shared_data / "raman" / "map_large_4x287.txt"))["clusters"]
    assert "fluorescence alone" in found.layout.attributes["note"]


@pytest.mark.parametrize("seed", [5, 6, 7])
def test_tubules_are_suggested_where_mixed_points_fill_their_gap(seed):
    tooth = dentin_map(seed=seed)
    clusters = run_chain(spectra(tooth.intensity, tooth.axis))["clusters"]
    assert clusters["separation"][1] < 0.65
    assert clusters.layout.attributes["suggested_k"] == 3
