import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.raman_chain import run_chain, spectra
from benchside.processing import sampling
from benchside.processing.clustering.stages import FuzzyCMeansStage, KMeansStage
from benchside.simulators.hr800 import Conditions, mixture_map
from benchside.streams import Block, Column, Layout, Segment, Status
from benchside.testing import StageConformance, run_stage

GRAINS = mixture_map(3, 120, conditions=Conditions(fluorescence=0, spike_rate=0))
RAW = spectra(GRAINS.intensity, GRAINS.axis, x=GRAINS.x)


class TestFuzzyCMeans(StageConformance):
    stage = FuzzyCMeansStage

    def example(self):
        return run_chain(RAW, ["pca"])["pca"]

    def streams(self):
        return {"raman": RAW}


class TestKMeans(StageConformance):
    stage = KMeansStage

    def example(self):
        return RAW


@pytest.mark.parametrize("stage", [FuzzyCMeansStage, KMeansStage])
def test_spectra_can_be_clustered_as_they_are(stage, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 60)
    [result] = run_stage(stage, {"clusters": 3}, RAW)
    assert adjusted_rand_score(GRAINS.labels, result["label"]) > 0.95
    np.testing.assert_allclose(
        result["mean_k3"][1], GRAINS.intensity[result["label"] == 1].mean(axis=0), rtol=1e-5
    )


def test_mean_spectra_come_from_the_cleaned_stream_and_skip_masked_rows():
    intensity = GRAINS.intensity.copy()
    intensity[7] = 0
    results = run_chain(spectra(intensity, GRAINS.axis), clean={"crop": (500, 1500)})
    found, clean = results["clusters"], results["clean"]
    assert (found["label"][7], found["reason"][7]) == (-1, "unmeasured")
    assert np.isnan(found["membership_k4"][7]).all()
    np.testing.assert_allclose(np.delete(found["membership_k4"], 7, 0).sum(axis=1), 1, rtol=1e-6)
    np.testing.assert_array_equal(found["spectral_axis"], clean["spectral_axis"])
    for label, mean in enumerate(found["mean_k4"]):
        members = clean["intensity"][found["label_k4"] == label]
        np.testing.assert_allclose(mean, members.mean(axis=0), atol=1e-3)


def test_euclidean_clusters_of_ica_scores_are_those_of_whitened_pca_scores():
    results = run_chain(RAW, ica={"components": 5}, clusters={"distance": "euclidean"})
    white = results["pca"]["scores"] / np.sqrt(results["pca"]["explained_variance"])
    layout = Layout({"white": Column("float64", (5,))})
    [plain] = run_stage(FuzzyCMeansStage, {}, Segment(layout, Block(white=white)))
    np.testing.assert_array_equal(plain["label_k3"], results["clusters"]["label_k3"])


def test_a_continuum_is_called_one():
    layout = Layout({"level": Column("float64")})
    [result] = run_stage(KMeansStage, {}, Segment(layout, Block(level=np.linspace(0, 1, 500))))
    assert "continuum" in result.layout.attributes["note"]


def test_too_few_points():
    [result] = run_stage(KMeansStage, {}, spectra(GRAINS.intensity[:5], GRAINS.axis))
    assert result.status == Status.SKIPPED
    assert result.reason.startswith("Too few points for 5 clusters")
