import pytest

from benchside.cli.training.images import is_image
from benchside.cli.training.labels import read_labels
from benchside.cli.training.study import likely_positive
from benchside.streams import BenchsideError


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def read(folder, text, **columns):
    touch(folder, "in/a.png", "in/b.png", "in/c.png")
    (folder / "labels.csv").write_text(text, encoding="utf-8")
    return read_labels(folder / "labels.csv", is_image, **columns)


@pytest.mark.parametrize(
    "text",
    [
        "file,label,patient\nin/a.png,benign,1\nin/b.png,benign,2\nin/c.png,tumour,2\n",
        "\ufeffMy slides\r\n\r\nPatient ID;Slide;File name;Class\r\n1;7;in\\a.png;benign\r\n;;;\r\n"
        "2;8;in\\b.png; Benign. \r\n2;9;./in/c.png;tumour",
    ],
)
def test_tables_as_users_save_them(tmp_path, text):
    entries = read(tmp_path, text).entries
    assert [(e.path, e.label, e.patient) for e in entries] == [
        (tmp_path / "in/a.png", "benign", "1"),
        (tmp_path / "in/b.png", "benign", "2"),
        (tmp_path / "in/c.png", "tumour", "2"),
    ]


def test_other_columns_can_be_chosen_and_unlabelled_rows_are_noted(tmp_path):
    text = "file,label,Grade,Mouse\nin/a.png,x,high,m1\nin/b.png,x,,m2"
    labels = read(tmp_path, text, label_column="grade", patient_column="mouse")
    assert [(e.label, e.patient) for e in labels.entries] == [("high", "m1")]
    assert labels.notes == ["Left out: in/b.png has no label."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "file,label\nin/a.png,x\nin/y.png,x\nin/z.png,x",
            r"line 3: there is no file .*y.png, nor 1",
        ),
        ("file,label,patient\nin/a.png,x,1\nin/b.png,x,", 'line 3: in/b.png has no "patient"'),
        ("file,diagnosis\nin/a.png,x", 'no column is called "label"'),
        ("file,label\n,x", "line 2: no file is named"),
        ("file,label\n", "no labelled file"),
    ],
)
def test_a_faulty_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(BenchsideError, match=message):
        read(tmp_path, text)


def test_a_folder_for_each_class(tmp_path):
    touch(tmp_path, "x/a.PNG", "x/._a.PNG", "x/Thumbs.db", "y/b.tif", ".trash/c.png", "cover.png")
    labels = read_labels(tmp_path, is_image)
    assert [(e.name, e.label) for e in labels.entries] == [("x/a.PNG", "x"), ("y/b.tif", "y")]
    assert not labels.patients_from


def test_folders_within_a_class_are_patients(tmp_path):
    touch(tmp_path, "x/p1/a.png", "y/p1/40x/b.png", "y/p2/c.png")
    assert [e.patient for e in read_labels(tmp_path, is_image).entries] == ["p1", "p1", "p2"]
    touch(tmp_path, "x/d.png")
    with pytest.raises(BenchsideError, match=r"d\.png is in no patient's folder"):
        read_labels(tmp_path, is_image)


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        (("Malignant", "normal"), 0),
        (("benign", "malignant"), 1),
        (("malignant", "non-malignant"), 0),
        (("dysplasia", "normal"), 0),
        (("0", "1"), 1),
        (("a", "b", "c"), None),
    ],
)
def test_the_positive_class_is_the_diseased_one(classes, positive):
    assert likely_positive(classes) == positive
