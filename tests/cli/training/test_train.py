"""`simulate camera`, `train`, `evaluate` and the template, as a user would go through them."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from benchside.cli.main import benchside
from benchside.cli.simulate import camera
from benchside.cli.training import comparison, images
from benchside.cli.training.cache import cache_folder
from benchside.cli.training.labels import read_labels
from benchside.cli.training.study import Study
from benchside.processing.classification.recipe import Recipe
from benchside.processing.classification.store import load_model, save_model
from benchside.recording import open_run
from benchside.streams import BenchsideError, Status

SMALL = ("--size", "160x128", "--format", "png", "--interval", 0)


def cli(*arguments, expect=0):
    result = CliRunner().invoke(benchside, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result.stdout


def evaluate(*arguments):
    return json.loads(cli("evaluate", *arguments, "--json", "--folds", 3))


def rows_of(table):
    with table.open(encoding="utf-8", newline="") as file:
        return [{**row, "file": table.parent / row["file"]} for row in csv.DictReader(file)]


def table_of(rows, name="edited.csv"):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return name


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def lab(tmp_path_factory, _own_cache):
    """40 drawn images with labels.csv, model.h5 trained on them, and new.csv of 8 others."""
    lab = tmp_path_factory.mktemp("lab")
    cli("simulate", "camera", lab / "old", *SMALL, "--count", 40, "--labels", lab / "labels.csv")
    new = ("--count", 8, "--seed", 5, "--labels", lab / "new.csv")
    cli("simulate", "camera", lab / "new", *SMALL, *new)
    cli("train", lab / "labels.csv", "-o", lab / "model.h5", "--folds", 3)
    return lab


def test_train_leaves_a_report_and_a_model_that_names_nobody(lab):
    report = (lab / "model-report.html").read_text(encoding="utf-8")
    for text in ("not for diagnosis", "40 images of 20 patients", "image/svg+xml", "Called normal"):
        assert text in report
    metadata = load_model(lab / "model.h5").metadata
    assert metadata["features"]["tile_shape"] == [128, 160]
    assert metadata["test"]["accuracy"] > 0.9
    assert "p001" not in json.dumps(metadata)
    with pytest.raises(BenchsideError, match="never overwritten"):
        cli("train", lab / "labels.csv", "-o", lab / "model.h5")


def test_a_saved_model_is_scored_and_mistakes_are_counted_where_they_belong(lab):
    rows = [row | {"site": "north"} for row in rows_of(lab / "new.csv")]
    rows[0] |= {"label": "Malignant", "site": "south"}  # It is normal.
    result = evaluate(table_of(rows), "--model", lab / "model.h5", "--by", "Site")
    assert (result["accuracy"], result["sensitivity"], result["specificity"]) == (7 / 8, 4 / 5, 1)
    assert result["confusion"] == [[4, 1], [0, 3]]
    assert {site: group["accuracy"] for site, group in result["by"]["site"].items()} == {
        "north": 1,
        "south": 0,
    }
    turned = evaluate("edited.csv", "--model", lab / "model.h5", "--positive", "normal")
    assert (turned["sensitivity"], turned["specificity"]) == (1, 4 / 5)


def test_a_model_is_not_scored_on_its_own_patients(lab):
    old, new = rows_of(lab / "labels.csv"), rows_of(lab / "new.csv")
    new[0]["patient"] = old[0]["patient"].upper()
    result = evaluate(table_of(old + new), "--model", lab / "model.h5")
    assert (result["images"], len(result["notes"])) == (7, 1)
    assert "cross-validation" in evaluate(lab / "labels.csv", "--model", lab / "model.h5")["method"]


def test_new_images_of_one_class_give_the_measures_that_exist(lab):
    rows = [row for row in rows_of(lab / "new.csv") if row["label"] == "normal"]
    result = evaluate(table_of(rows), "--model", lab / "model.h5", "--report", "r.html")
    assert (result["specificity"], result["sensitivity"], result["auc"]) == (1, None, None)


def test_bad_and_repeated_images_are_left_out_by_name(lab, tmp_path):
    rows = rows_of(lab / "labels.csv")
    (tmp_path / "cut.png").write_bytes(rows[0]["file"].read_bytes()[:3000])
    Image.open(rows[0]["file"]).convert("L").save("grey.png")
    shutil.copy(rows[0]["file"], "copy.png")
    shutil.copy(rows[2]["file"], "mislabelled.png")
    Image.new("RGB", (160, 128), "white").save("blank.png")
    names = ("cut.png", "blank.png", "grey.png", "copy.png", "mislabelled.png")
    result = evaluate(table_of(rows + [rows[0] | {"file": name} for name in names]))
    assert result["images"] == 39
    assert all(sum(name in note for note in result["notes"]) == 1 for name in names)


def test_the_cache_and_the_order_of_rows_change_nothing(lab, monkeypatch):
    arguments = ("--features", "wrl+cpa", "--classifier", "knn")
    first = evaluate(lab / "labels.csv", *arguments)
    with monkeypatch.context() as patch:
        patch.delattr(images, "decode")
        assert evaluate(table_of(rows_of(lab / "labels.csv")[::-1]), *arguments) == first
    for path in cache_folder().iterdir():
        path.write_bytes(path.read_bytes()[:50])
    assert evaluate(lab / "labels.csv", *arguments) == first


def test_three_classes_in_folders_and_labels_that_look_like_markup(lab, tmp_path):
    for number, row in enumerate(rows_of(lab / "labels.csv")):
        name = row["label"] if number < 30 else "[red]$^^x$ &lt; 癌"
        (tmp_path / "slides" / name).mkdir(parents=True, exist_ok=True)
        shutil.copy(row["file"], tmp_path / "slides" / name)
    printed = cli("evaluate", "slides", "--folds", 2, "--features", "cpa")
    assert "Called [red]$^^x$ &lt; 癌" in printed
    assert "unknown patients" in printed
    assert "$ &amp;lt; 癌" in (tmp_path / "slides-evaluation.html").read_text(encoding="utf-8")


def test_the_papers_table(lab, monkeypatch):
    quick = {name: recipes[-1:] for name, recipes in comparison.RECIPES.items() if "+" not in name}
    monkeypatch.setattr(comparison, "RECIPES", quick)
    lines = cli("evaluate", lab / "labels.csv", "--compare", "--folds", 2).splitlines()[2:-1]
    assert [line.split()[0] for line in lines] == list(quick)
    assert "PCA and rotboost" in lines[0]
    assert all(float(line.split()[-1]) > 0.7 for line in lines)


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ({"label": "normal"}, (), 'only one class, "normal"'),
        ({"patient": "same"}, (), "Too few patients"),
        ({"file": "gone.png"}, (), "line 2: there is no file gone.png"),
        ({}, ("--features", "wrl+cap"), 'Did you mean "cpa"'),
        ({}, ("--positive", "malignent"), 'Did you mean "malignant"'),
        ({}, ("--report", "edited.csv"), "must end in .html"),
    ],
)
def test_faults_name_their_cause_and_leave_nothing(lab, tmp_path, change, arguments, message):
    table = table_of([row | change for row in rows_of(lab / "labels.csv")])
    with pytest.raises(BenchsideError, match=message):
        cli("train", table, *arguments)
    assert [path.name for path in tmp_path.iterdir()] == [table]


def test_analyze_labels_images_and_maps_a_large_one(lab, tmp_path):
    rows = rows_of(lab / "new.csv")
    normal, malignant = (np.asarray(Image.open(rows[i]["file"])) for i in (0, 2))
    Image.fromarray(np.hstack([normal, normal, malignant])).save("wide.png")
    Image.fromarray(normal[..., 0]).save("grey.png")
    inputs = (lab / "new", "wide.png", "grey.png")
    cli("analyze", *inputs, "-o", "out.h5", "--model", lab / "model.h5")
    with open_run(tmp_path / "out.h5") as run:
        by_file = {
            Path(name).name: (s, i) for s in run["prediction"] for i, name in enumerate(s["file"])
        }
        for row in rows:
            segment, index = by_file[row["file"].name]
            assert segment["label"][index] == row["label"]
        assert list(by_file["wide.png"][0]["probability_map"][0, 0].argmax(axis=1)) == [1, 1, 0]
        grey = by_file["grey.png"][0]
        assert (grey["label"][0], "grey" in grey["reason"][0]) == ("", True)


def test_with_no_model_images_and_features_are_still_recorded(lab, tmp_path):
    cli("analyze", lab / "new", "-o", "out.h5")
    with open_run(tmp_path / "out.h5") as run:
        assert [run[name][0].rows for name in ("camera", "quality", "features")] == [8, 8, 8]
        assert run["prediction"][0].status == Status.SKIPPED


def test_the_simulator_overwrites_only_its_own_files(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "images" / "snapshot.png").write_text("a real picture")
    cli("simulate", "camera", *SMALL, "--count", 2, "--habit", "overwrite")
    assert (tmp_path / "images" / "snapshot.png").read_text() == "a real picture"
    assert len(list((tmp_path / "images").iterdir())) == 2


def test_the_demo_has_a_model_for_its_pictures(tmp_path):
    with camera.demo(tmp_path) as tables:
        model = tables["stages"]["features"]["model"]
    cli("analyze", tables["sources"]["camera"]["folder"], "-o", "out.h5", "--model", model)
    with open_run(tmp_path / "out.h5") as run:
        [prediction] = run["prediction"]
        assert prediction["label"][0] in prediction["file"][0]
        assert not prediction["unfamiliar"][0]


def test_real_tissue_is_familiar_and_other_subjects_are_not(shared_data, tmp_path):
    labels = read_labels(shared_data / "histology" / "ebhi" / "labels.csv", images.is_image)
    study = Study.plan(labels)
    dataset = images.read_images(labels, images.feature_settings())
    held_out = dataset.examples(study.classes).folds(4)[0]
    seen = [item for item, out in zip(dataset.items, held_out, strict=True) if not out]
    model = study.train(dataset.keep(seen), Recipe())
    result = study.score(dataset, model, "model.h5").as_json()
    assert result["images"] == held_out.sum()
    assert result["accuracy"] > 0.9
    assert result["unfamiliar"] <= 0.07

    save_model(model, tmp_path / "model.h5")
    glass = np.random.default_rng(0).normal(240, 2, (224, 224, 3)).astype(np.uint8)
    Image.fromarray(glass).save("glass.png")
    Image.new("RGB", (775, 522), "white").save("white.png")
    cli("analyze", shared_data / "histology" / "formats", "glass.png", "white.png", "-o", "out.h5")
    with open_run(tmp_path / "out.h5") as run:
        assert sum(segment.rows for segment in run["prediction"]) >= 13
        assert all(segment["unfamiliar"].all() for segment in run["prediction"])
