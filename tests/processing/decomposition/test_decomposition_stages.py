import numpy as np
import pytest

from benchmarks.raman_chain import run_chain, spectra
from benchside.processing.decomposition.stages import ICAStage, PCAStage
from benchside.simulators.hr800 import Conditions, mixture_map
from benchside.streams import Block, Column, Layout, Segment, Status
from benchside.testing import StageConformance, assert_same, run_stage

GRAINS = mixture_map(3, 120, conditions=Conditions(fluorescence=0, spike_rate=0))


def grains(intensity=GRAINS.intensity):
    return spectra(intensity, GRAINS.axis, x=GRAINS.x[: len(intensity)])


def stream(**fields):
    columns = {name: Column(values.dtype.name, values.shape[1:]) for name, values in fields.items()}
    return Segment(Layout(columns), Block(fields))


class TestPCA(StageConformance):
    stage = PCAStage

    def example(self):
        return grains()


class TestICAOfSpectra(TestPCA):
    stage = ICAStage


class TestICAOfScores(StageConformance):
    stage = ICAStage

    def example(self):
        return run_chain(grains(), ["pca"])["pca"]


@pytest.mark.parametrize("stage", [PCAStage, ICAStage])
def test_scores_and_loadings_rebuild_the_spectra(stage):
    [result] = run_stage(stage, {}, grains())
    rebuilt = result["mean"] + result["scores"] @ result["loadings"]
    assert np.std(rebuilt - GRAINS.intensity) < 8  # Which is the noise.
    assert result.layout.signal == "scores"
    assert result.layout.constants["loadings"].axes == ("", "spectral_axis")
    np.testing.assert_array_equal(result["x"], GRAINS.x)


def test_ica_is_the_same_with_or_without_a_pca_stage():
    assert_same(run_stage(ICAStage, {}, grains()), [run_chain(grains(), ["pca", "ica"])["ica"]])


def test_ica_takes_a_fixed_number_of_components_if_told():
    def ica(count):
        return run_chain(grains(), ["pca", "ica"], ica={"components": count})["ica"]

    assert ica(5)["scores"].shape == (120, 5)
    assert ica(6).reason == "ICA is set to 6 components, but PCA found only 5."


@pytest.mark.parametrize("stage", [PCAStage, ICAStage])
def test_nan_rows_keep_their_place_and_do_not_count(stage):
    holed = GRAINS.intensity.copy()
    holed[:20, 5] = np.nan
    [result], [rest] = (run_stage(stage, {}, grains(rows)) for rows in (holed, holed[20:]))
    assert np.isnan(result["scores"][:20]).all()
    np.testing.assert_allclose(result["scores"][20:], rest["scores"], atol=1e-4)


def test_any_field_of_numbers_will_do():
    rng = np.random.default_rng(0)
    sources = rng.laplace(size=(3000, 3))
    segment = stream(other=np.zeros(3000), volts=sources @ rng.normal(size=(3, 3)))
    [result] = run_stage(ICAStage, {"field": "volts"}, segment)
    assert np.abs(np.corrcoef(result["scores"].T, sources.T)[:3, 3:]).max(axis=0).min() > 0.99
    [result] = run_stage(PCAStage, {}, stream(image=rng.integers(255, size=(30, 4, 6))))
    assert result["loadings"].shape == (5, 4, 6)


def test_a_fit_over_the_run_covers_all_maps():
    halves = [grains(half) for half in np.split(GRAINS.intensity, 2)]
    [together], [whole] = (
        run_stage(PCAStage, {"over": "run"}, halves),
        run_stage(PCAStage, {}, grains()),
    )
    np.testing.assert_allclose(together["scores"], whole["scores"], atol=1e-3)
    assert list(together["segment"]) == [1] * 60 + [2] * 60


@pytest.mark.parametrize(
    ("segment", "status", "reason"),
    [
        (grains(GRAINS.intensity[:4]), Status.SKIPPED, "Too few points for 5 components"),
        (grains(np.ones((9, 1005))), Status.SKIPPED, "All points are the same"),
        (stream(image=np.zeros((2, 300, 300), np.uint8)), Status.FAILED, "the limit is 65,536"),
    ],
)
def test_says_why_there_is_no_result(segment, status, reason):
    [result] = run_stage(PCAStage, {}, segment)
    assert result.status == status
    assert reason in result.reason
