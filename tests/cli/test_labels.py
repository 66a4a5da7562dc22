import csv

import numpy as np
import pytest

from benchside.cli.labelled_images import export_labels
from benchside.cli.training.labels import read_labels
from benchside.drivers.camera.decoding import decode
from benchside.streams import BenchsideError
from benchside.views import stored_run, view
from tests.report import making


def labelled_run(path, pictures, words, files=None, **metadata):
    streams = {
        "camera": [making.camera(pictures, files)],
        "decisions": making.decisions("camera", *words),
    }
    return making.make_run(path, streams, **metadata)


def rows_of(folder):
    with (folder / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_corrections_train_a_model_whose_labels_are_exported_as_its_own(rig):
    rig.env["XDG_CACHE_HOME"] = str(rig.folder / "cache")
    kinds = ["normal", "malignant"] * 3
    for patient in range(4):
        pictures = making.tissue(kinds, seed=patient)
        files = [f"{patient}-{i}.tif" for i in range(6)]
        run = rig.folder / f"{patient}.h5"
        labelled_run(run, pictures, enumerate(kinds), files, sample=f"P{patient}")
    rig.cli("labels", *(f"{patient}.h5" for patient in range(4)), "-o", "set")
    assert "24 images of 4 patients" in rig.cli("train", "set/labels.csv", "-o", "model.h5")

    pictures[5] = 240
    streams = {
        "camera": [making.camera(pictures)],
        "decisions": making.decisions("camera", (0, "polyp"), (1, "accept"), (2, "reject")),
    }
    run = making.make_run(
        rig.folder / "new.h5", streams, "histology", model=rig.folder / "model.h5"
    )
    gallery = view(stored_run(run), "camera", {})[-1]
    assert " ".join(gallery.items[0].cells).count("unfamiliar") == 1  # The blank field.
    assert "Left out: 1 flagged" in rig.cli("labels", run, "-o", "more", "--with-model")
    assert [
        (r["label"], r["labelled_by"], r["model_label"]) for r in rows_of(rig.folder / "more")
    ] == [
        ("polyp", "operator", "normal"),
        ("malignant", "operator", "malignant"),
        ("malignant", "model", "malignant"),
        ("normal", "model", "normal"),
    ]


def test_the_last_decision_counts_whether_it_names_the_camera_or_one_of_its_stages(tmp_path):
    decisions = [
        *making.decisions("camera", (0, "normal"), (1, "normal")),
        *making.decisions("prediction", (1, "polyp"), (2, "malignant"), start_s=10),
        *making.decisions("elsewhere", (0, "polyp"), start_s=20),
    ]
    streams = {"camera": [making.camera(making.tissue(["normal"] * 3))], "decisions": decisions}
    export_labels([making.make_run(tmp_path / "run.h5", streams, "histology")], tmp_path / "set")
    assert [row["label"] for row in rows_of(tmp_path / "set")] == ["normal", "polyp", "malignant"]


@pytest.mark.parametrize(
    ("dtype", "shape", "full_scale"),
    [
        ("uint8", (20, 30, 3), 255),
        ("uint16", (20, 30), 4095),
        ("uint16", (20, 30, 3), 16383),
        ("float32", (20, 30), 255),
    ],
)
def test_images_come_back_as_they_were_recorded(tmp_path, dtype, shape, full_scale):
    pictures = np.random.default_rng(0).uniform(1, 200, (2, *shape)).astype(dtype)
    streams = {
        "camera": [making.camera(pictures, pixel_size_um=0.3217, full_scale=full_scale)],
        "decisions": making.decisions("camera", (1, "normal")),
    }
    export_labels([making.make_run(tmp_path / "a.h5", streams)], tmp_path / "set")

    [file] = (tmp_path / "set" / "images").iterdir()
    [picture] = decode(file.read_bytes(), file.name)
    np.testing.assert_array_equal(picture.pixels, pictures[1], strict=True)
    assert (picture.pixel_size_um, picture.full_scale) == (0.3217, full_scale)


def test_text_is_no_formula_and_no_path_yet_trains_as_typed(tmp_path):
    labels = ["+ve", '=HYPERLINK("a","b")', "bénin; 2"]
    files = ["../../same.tif", "@a/same.png", "CON"]
    pictures = making.tissue(["normal"] * 3, (40, 40))
    run = labelled_run(tmp_path / "-a.h5", pictures, enumerate(labels), files, sample="-12")
    export_labels([run], tmp_path / "set")

    cells = {cell for row in rows_of(tmp_path / "set") for cell in row.values()}
    assert {cell for cell in cells if cell.strip().startswith(tuple("=+-@"))} == {"-12"}
    entries = read_labels(tmp_path / "set" / "labels.csv", lambda _: True).entries
    assert [(entry.label, entry.patient) for entry in entries] == [(x, "-12") for x in labels]
    assert [entry.path for entry in entries] == sorted((tmp_path / "set" / "images").iterdir())


def test_a_snapshot_and_its_run_give_each_image_once_with_the_last_word(tmp_path):
    pictures = making.tissue(["normal"] * 2, (40, 40))
    early = [(0, "normal"), (1, "normal")]
    snapshot = labelled_run(tmp_path / "snapshot.h5", pictures, early)
    run = labelled_run(tmp_path / "run.h5", pictures, [*early, (0, ""), (1, "polyp")])
    export_labels([run, snapshot], tmp_path / "set")
    assert [(r["original"], r["label"]) for r in rows_of(tmp_path / "set")] == [
        ("field-1.tif", "polyp")
    ]


def test_a_run_without_a_sample_is_one_patient_among_others(tmp_path):
    pictures = making.tissue(["normal"], (40, 40))
    named = labelled_run(tmp_path / "a.h5", pictures, [(0, "normal")], ["a.tif"], sample="P1")
    unnamed = labelled_run(tmp_path / "b.h5", pictures, [(0, "normal")], ["b.tif"])
    export = export_labels([named, unnamed], tmp_path / "set")
    assert [row["patient"] for row in rows_of(tmp_path / "set")] == ["P1", "run b"]
    assert "No sample is recorded for b." in export.notes[0]


def test_nothing_is_overwritten_and_nothing_is_made_of_nothing(tmp_path):
    pictures = making.tissue(["normal"], (40, 40))
    run = labelled_run(tmp_path / "a.h5", pictures, [(0, "normal")])
    export_labels([run], tmp_path / "set")
    with pytest.raises(BenchsideError, match=r"labels\.csv exists already"):
        export_labels([run], tmp_path / "set")

    plain = making.make_run(tmp_path / "b.h5", {"camera": [making.camera(pictures)]})
    with pytest.raises(BenchsideError, match="has a label from the operator"):
        export_labels([plain], tmp_path / "none")
    assert not (tmp_path / "none").exists()
