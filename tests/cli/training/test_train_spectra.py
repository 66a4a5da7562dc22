import json

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.raman_chain import run_chain, spectra
from benchmarks.spectra_labels import classified, write_labelled
from benchside.cli import templates
from benchside.cli.commands import analyze, evaluate, train
from benchside.cli.training.labels import Entry
from benchside.cli.training.points import chosen_points
from benchside.processing.classification.stage import Classify
from benchside.recording import open_run
from benchside.simulators.hr800 import Conditions, dentin_map, mixture_map, write_map, write_points
from benchside.streams import BenchsideError, Block, Status
from benchside.testing import StageConformance, run_stage

pytestmark = pytest.mark.xdist_group("spectra-model")

NEW = dentin_map(seed=7)
TRUTH = np.array(NEW.regions)[NEW.labels]


def cli(module, *arguments):
    result = CliRunner().invoke(module.command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teeth")
    labels = write_labelled(folder, [dentin_map(seed=seed) for seed in range(3)])
    said = cli(train, labels, "-o", folder / "model.h5")
    assert "3-fold cross-validation by sample" in said
    assert "1707 spectra of 3 samples" in said
    return folder / "model.h5"


class TestClassifySpectra(StageConformance):
    stage = Classify

    @pytest.fixture(autouse=True)
    def _model(self, model):
        self.settings = {"model": model}

    def example(self):
        return spectra(NEW.intensity[:40], NEW.axis, x=NEW.x[:40])


def test_a_new_tooth_is_labelled_with_no_configuration(model, tmp_path):
    cli(analyze, write_map(NEW, tmp_path / "new.txt"), "--model", model, "-o", tmp_path / "new.h5")
    with open_run(tmp_path / "new.h5") as run:
        [result] = run["prediction"]
        assert np.mean(result["label"] == TRUTH) >= 0.95
        assert result["unfamiliar"].mean() < 0.05
        assert result["x"].tolist() == NEW.x.tolist()


def test_a_longer_exposure_does_no_harm_and_other_materials_are_unfamiliar(model):
    brighter = dentin_map(seed=7, conditions=Conditions(counts=2400))
    assert np.mean(classified(model, brighter)["label"] == TRUTH) >= 0.95
    assert classified(model, mixture_map(3, 100))["unfamiliar"].all()


def test_cleaned_spectra_are_taken_only_if_they_were_cleaned_alike(model):
    def run(**cleaning):
        clean = run_chain(spectra(NEW.intensity, NEW.axis), ["clean"], clean=cleaning)["clean"]
        return run_stage(Classify, {"model": model}, clean)[0]

    assert np.mean(run()["label"] == TRUTH) >= 0.95
    assert "cleaned with smooth = None, and these have 9" in run(smooth=9).reason


def test_a_model_for_another_axis_gives_both_ranges(model):
    [result] = run_stage(Classify, {"model": model}, spectra(NEW.intensity, NEW.axis + 1000))
    assert result.status == Status.FAILED
    assert "from 350 to 1800 1/cm, and these spectra run from 1350 to 2800" in result.reason


def test_a_saved_model_is_scored_on_new_samples_only(model, tmp_path):
    labels = write_labelled(tmp_path, [dentin_map(seed=0), NEW])
    figures = json.loads(cli(evaluate, labels, "--model", model, "--json"))
    assert (figures["spectra"], figures["samples"]) == (569, 1)
    assert figures["accuracy"] == np.mean(classified(model, NEW)["label"] == TRUTH)


def test_a_table_of_spectra_may_hold_its_own_labels(tmp_path):
    grains = mixture_map(2, 60)
    rows = [["Sample ID", "Label", *grains.axis]]
    rows += [[i % 4, "ab"[grains.labels[i]], *s] for i, s in enumerate(grains.intensity)]
    (tmp_path / "all.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    figures = json.loads(cli(evaluate, tmp_path / "all.csv", "--json"))
    assert (figures["spectra"], figures["samples"]) == (60, 4)
    assert figures["accuracy"] > 0.9


def test_a_folder_for_each_class_makes_each_file_a_sample(tmp_path):
    grains = mixture_map(2, 30)
    for path, label in zip(write_points(grains, tmp_path / "p.txt"), grains.labels, strict=True):
        (tmp_path / "ab"[label]).mkdir(exist_ok=True)
        path.rename(tmp_path / "ab"[label] / path.name)
    figures = json.loads(cli(evaluate, tmp_path, "--json", "--folds", 3))
    assert (figures["spectra"], figures["samples"]) == (30, 30)
    assert figures["accuracy"] > 0.85


def chosen(**cells):
    y, x = np.divmod(np.arange(12), 4)
    block = Block(x=x * 0.3333 - 0.5, y=y * 2.0)
    return (chosen_points(Entry("map.txt", None, "bone", "", cells), block) + 1).tolist()


@pytest.mark.parametrize(
    ("cells", "points"),
    [
        ({"Points": "1-3,7; 11 to 12"}, [1, 2, 3, 7, 11, 12]),
        ({"points": "", "notes": "5"}, list(range(1, 13))),
        ({"X (µm)": "-0.5 to -0.17", "y": "2..4"}, [5, 6, 9, 10]),
        ({"x": "0,17", "y": "0"}, [3]),
    ],
)
def test_points_are_chosen_by_number_or_by_place(cells, points):
    assert chosen(**cells) == points


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"points": "01-Dec"}, "does not turn into a date"),
        ({"points": "2027-01-12"}, "does not turn into a date"),
        ({"points": "5-13"}, "points from 1 to 12"),
        ({"points": "0-4"}, "points from 1 to 12"),
        ({"x": "7 to 9"}, "x from -0.5 to 0.4999"),
        ({"z": "1"}, 'no coordinate "z"'),
    ],
)
def test_points_that_are_not_there_are_refused(cells, cause):
    with pytest.raises(BenchsideError, match=cause):
        chosen(**cells)


def test_a_model_keeps_the_spectrum_that_it_subtracts(tmp_path):
    labels = write_labelled(tmp_path, [dentin_map(150, seed) for seed in range(3)])
    glass = 900 * np.exp(-(((NEW.axis - 800) / 30) ** 2))
    np.savetxt(tmp_path / "glass.txt", np.c_[NEW.axis, glass])
    text = templates.text("raman").replace('# subtract = "substrate', 'subtract = "glass')
    (tmp_path / "lab.toml").write_text(text, "utf-8")
    cli(train, labels, "-c", tmp_path / "lab.toml", "-o", tmp_path / "model.h5")
    (tmp_path / "glass.txt").unlink()
    result = classified(tmp_path / "model.h5", NEW)
    assert np.mean(result["label"] == TRUTH) >= 0.9
    assert result["unfamiliar"].mean() < 0.1
