import dataclasses
import shutil

import numpy as np
import pytest

from benchmarks.raman_chain import run_chain, spectra
from benchmarks.raman_real import read
from benchside.processing import runner
from benchside.processing.clustering.stages import KMeansSettings, KMeansStage
from benchside.processing.runner import drafts as drafting
from benchside.processing.unmixing.match_stage import Match, MatchSettings
from benchside.processing.unmixing.similarity import Matcher
from benchside.processing.unmixing.unmix_stage import Unmix
from benchside.simulators.hr800 import dentin_map
from benchside.streams import Constant, MemoryOutlet, Status
from benchside.testing import StageConformance, run_stage


def match(segment, references, **settings):
    return run_stage(Match, {"references": references} | settings, segment)[0]


class TestMatchSpectra(StageConformance):
    stage = Match

    @pytest.fixture(autouse=True)
    def _settings(self, references):
        self.settings = {"references": references}

    def example(self):
        tooth = dentin_map(30)
        return spectra(tooth.intensity, tooth.axis)


class TestMatchClusters(TestMatchSpectra):
    def example(self):
        return run_chain(super().example())["clusters"]


def test_a_score_is_the_correlation_where_both_have_values():
    rows, references = np.random.default_rng(0).normal(5, 1, (2, 3, 40))
    references[1, :15] = np.nan
    scores = Matcher(references, Constant(np.arange(40.0), "nm")).scores(rows)
    assert scores[2, 0] == pytest.approx(np.corrcoef(rows[2], references[0])[0, 1])
    assert scores[2, 1] == pytest.approx(np.corrcoef(rows[2, 15:], references[1, 15:])[0, 1])


def test_each_point_gets_the_name_of_its_cluster(tooth, chain, references):
    found = match(chain["clusters"], references, clusters=3)
    assert list(found["target"]) == ["cluster 0", "cluster 1", "cluster 2"]
    np.testing.assert_array_equal(found["label"], found["match"][chain["clusters"]["label_k3"]])
    assert set(found["label"][tooth.abundances[:, 0] > 0.9]) == {"dentin"}
    assert set(found["label"][tooth.abundances[:, 0] < 0.01]) == {"adhesive"}


def test_components_and_loadings_are_named(chain, references):
    found = match(run_stage(Unmix, {}, chain["clean"])[0], references)
    assert list(found["match"]) == ["dentin", "adhesive"]
    assert found["scores"].max(axis=1).min() > 0.99
    assert list(match(chain["pca"], references)["match"][2:]) == ["unknown"] * 3


def test_raw_spectra_are_named_one_by_one_and_masked_ones_are_not(tooth, references):
    intensity = tooth.intensity[:30].copy()
    intensity[3] = np.nan
    found = match(spectra(intensity, tooth.axis), references / "dentin.txt")
    assert (found["label"][3], found["label"][29]) == ("", "unknown")
    assert "dentin" in found["label"]


def test_drafts_of_clusters_are_matched(chain, references, monkeypatch):
    monkeypatch.setattr(drafting, "INTERVAL_S", 0)
    stages = {
        "clusters": runner.StageSpec(KMeansStage, KMeansSettings(clusters=2), "clean"),
        "match": runner.StageSpec(Match, MatchSettings(references=references), "clusters"),
    }
    feed, drafts = runner.MemoryFeed([chain["clean"]], 200), {}
    host = dataclasses.replace(runner.Host(stages, lambda _: feed), show_draft=drafts.setdefault)
    runner.run_stage(host, "clusters", MemoryOutlet(source=False))
    assert drafts["match"].rows < 569
    assert sorted(drafts["match"]["match"]) == ["adhesive", "dentin"]


def test_a_reference_off_the_axis_is_left_out_with_both_ranges(chain, references):
    np.savetxt(references / "water.txt", np.c_[np.arange(2800, 3801), np.ones(1001)])
    ranges = "water.txt runs from 2800 to 3800, and the spectra from 350 to 1800"
    found = match(chain["clusters"], references)
    assert list(found["reference"]) == ["adhesive", "dentin"]
    assert ranges in found.layout.attributes["note"]
    alone = match(chain["clusters"], references / "water.txt")
    assert alone.status == Status.FAILED
    assert ranges in alone.reason


def test_real_spectra_are_known_by_those_of_another_instrument(shared_data, tmp_path):
    folder = shared_data / "raman"
    for name in "calcite", "polystyrene", "silicon":
        shutil.copyfile(folder / f"single_{name}_633.txt", tmp_path / f"{name}.txt")
    for file, name in {
        "calcite_785": "calcite",
        "polystyrene_785": "polystyrene",
        "macroram_polystyrene": "polystyrene",
        "decimal_comma": "silicon",
        "acetonitrile_descending": "unknown",
    }.items():
        assert match(read(folder / f"single_{file}.txt"), tmp_path)["label"][0] == name
