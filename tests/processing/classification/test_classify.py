"""The model's file, and the stage that applies it."""

import dataclasses
import subprocess
import sys

import h5py
import numpy as np
import pytest

from benchside.processing.classification.examples import Examples
from benchside.processing.classification.recipe import Recipe
from benchside.processing.classification.stage import Classify
from benchside.processing.classification.store import load_model, read_metadata, save_model
from benchside.processing.classification.training import train
from benchside.streams import BenchsideError, Block, Column, Layout, MemoryOutlet, Segment, Status
from benchside.testing import StageConformance, run_stage

CLASSES = ("dentin", "Schmelz ü", "adhesive")
CENTRES = 8 * np.eye(3, 6)
FOREIGN = np.full(6, 40.0)
FEATURES = {"methods": ["wrl"], "blocks": 9}


def trained(recipe):
    labels = np.arange(90) % 3
    vectors = CENTRES[labels] + np.random.default_rng(0).normal(size=(90, 6))
    model = train(Examples(list(vectors[:, None]), labels, np.arange(90), CLASSES), recipe)
    return dataclasses.replace(model, metadata={"features": FEATURES})


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.h5"
    save_model(trained(Recipe()), path)
    return path


def segment(vectors, attributes=None, **text):
    vectors = np.asarray(vectors, np.float32)
    fields = {"v": Column("float32", vectors.shape[1:])} | dict.fromkeys(text, Column("str"))
    return Segment(Layout(fields, attributes=attributes or {}), Block(v=vectors, **text))


@pytest.mark.parametrize("classifier", ["lda", "knn", "svm", "rotboost"])
def test_a_saved_model_predicts_the_same(tmp_path, classifier):
    model = trained(Recipe(classifier, pca=True))
    save_model(model, tmp_path / "m.h5")
    loaded = load_model(tmp_path / "m.h5")
    items = 4 * np.random.default_rng(1).normal(size=(50, 2, 6))
    for name, values in vars(model.assess(items)).items():
        np.testing.assert_allclose(getattr(loaded.assess(items), name), values, 1e-10)
    assert loaded.classes == CLASSES
    assert read_metadata(tmp_path / "m.h5") == {"features": FEATURES}


def test_a_model_is_never_overwritten(path):
    before = path.read_bytes()
    with pytest.raises(BenchsideError, match="exists already"):
        save_model(trained(Recipe("knn")), path)
    assert path.read_bytes() == before


def test_files_that_are_no_usable_model_say_why(path, tmp_path):
    other = tmp_path / "other.h5"

    def assert_refused(reason):
        with pytest.raises(BenchsideError, match=reason):
            load_model(other)

    assert_refused("There is no model")
    other.write_text("file,label")
    assert_refused("not a Benchside model.* -o NEW.h5")
    h5py.File(other, "w").close()
    assert_refused("not a Benchside model")
    data = bytearray(path.read_bytes())
    other.write_bytes(data[: len(data) // 2])
    assert_refused("damaged or cut short")
    other.write_bytes(data)
    with h5py.File(other, "r+") as file:
        weights_at = file["predictor/weights"].id.get_chunk_info(0).byte_offset
        file.attrs["format_version"] = 99
    assert_refused("format 99")
    data[weights_at + 20] ^= 1
    other.write_bytes(data)
    assert_refused("damaged or cut short")


def test_prediction_needs_no_scikit_learn(path):
    script = (
        "import sys; from benchside.processing.classification import stage\n"
        "stage.Classify.prepare(stage.ClassifySettings(model=sys.argv[1]))\n"
        "sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_rows_get_a_label_a_flag_or_a_reason(path):
    vectors = [*CENTRES, FOREIGN, np.full(6, np.nan)]
    given = segment(vectors, file=list("abcde"), reason=["", "", "", "", "It is grey."])
    out = MemoryOutlet(source=False)
    [result] = run_stage(Classify, {"model": path}, given, out=out)
    assert list(result["label"][[0, 1, 2, 4]]) == [*CLASSES, ""]
    assert list(result["classes"]) == list(CLASSES)
    assert list(result["file"]) == list("abcde")
    assert (result["probabilities"][:3].diagonal() == result["probability"][:3]).all()
    assert (result["probability"][:3] > 0.9).all()
    assert list(result["unfamiliar"]) == [False, False, False, True, True]
    assert "unlike the training set" in result["reason"][3]
    assert result["reason"][4] == "It is grey."
    assert out.detail == "e: no label. It is grey."


def test_tiles_give_a_map_and_unfamiliar_ones_have_no_vote(path):
    a, b, c = CENTRES
    grids = [[[a, a, b], [a, FOREIGN, FOREIGN]], [[c, c, FOREIGN], [FOREIGN] * 3]]
    [result] = run_stage(Classify, {"model": path}, segment(grids))
    assert list(result["probability_map"][0, 0].argmax(axis=1)) == [0, 0, 1]
    assert result["unfamiliar_map"][0].tolist() == [[False] * 3, [False, True, True]]
    assert result["probabilities"][0] == pytest.approx([0.75, 0.25, 0], abs=0.03)
    assert list(result["label"]) == ["dentin", "adhesive"]
    assert list(result["unfamiliar"]) == [False, True]


@pytest.mark.parametrize("settings", [{}, {"model": "absent.h5"}])
def test_with_no_model_it_says_how_to_get_one(settings):
    [result] = run_stage(Classify, settings, segment(CENTRES))
    assert result.status == Status.SKIPPED
    assert "benchside train" in result.reason


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (segment(CENTRES, {"feature_settings": FEATURES | {"blocks": 16}}), "its blocks is 9"),
        (segment(CENTRES[:, :5]), "vectors of 6 features"),
    ],
)
def test_a_model_of_other_features_is_refused(path, given, reason):
    [result] = run_stage(Classify, {"model": path}, given)
    assert result.status == Status.FAILED
    assert reason in result.reason


class TestClassify(StageConformance):
    stage = Classify

    @pytest.fixture(autouse=True)
    def _model(self, path):
        self.settings = {"model": path}

    def example(self):
        random = np.random.default_rng(2)
        return segment(
            CENTRES[random.integers(3, size=(80, 2, 2))] + random.normal(size=(80, 2, 2, 6))
        )
