import numpy as np
import pytest
from PIL import Image

from benchside.report import contents, write_report
from benchside.streams import TEXT, BenchsideError, Block, Column, Layout, Segment
from tests.report import making
from tests.report.making import make_run, segment
from tests.report.reading import Report

AWKWARD = '_$\\x{$ <script>"&amp; ../牙\x07'
RANDOM = np.random.default_rng(0)


@pytest.fixture
def probe(tmp_path):
    volts = segment({"volts": Column("float32")}, {"volts": np.arange(9)}, continuous=True)
    return make_run(tmp_path / "probe.h5", {"probe": [volts]})


def test_users_text_stays_text(tmp_path, report):
    streams = {
        "raman": [making.raman_map(AWKWARD, 12), making.raman_map("x" * 600, 1)],
        "camera": [making.camera(making.tissue(["normal"]), [AWKWARD])],
        "decisions": making.decisions("camera", (0, AWKWARD)),
        "marks": [segment({"label": Column(TEXT)}, {"label": [AWKWARD]}, continuous=True)],
    }
    path = make_run(tmp_path / "a.h5", streams, name=AWKWARD, notes=AWKWARD)
    written = report(path, figures=tmp_path / "figures")

    assert "script" not in written.tags
    assert all(address.startswith(("data:image/", "#")) for address in written.addresses)
    assert written["Marks"].records[0]["label"] == AWKWARD
    assert AWKWARD.replace("\x07", " ") in written["Labels"].texts
    assert {file.name for file in tmp_path.iterdir()} == {"a.h5", "figures", "report"}
    names = [file.stem for file in (tmp_path / "figures").iterdir()]
    assert all(name.replace("-", "").isalnum() and len(name.encode()) < 100 for name in names)


def test_figures_are_saved_and_saved_again(probe, tmp_path, report):
    for _ in range(2):
        report(probe, figures=tmp_path / "figures")
    png, svg = sorted((tmp_path / "figures").iterdir())
    with Image.open(png) as image:
        assert image.width > 2500
    assert ">probe: volts<" in svg.read_text(encoding="utf-8")

    svg.write_text("<svg>my own work</svg>")
    with pytest.raises(BenchsideError, match="not from a report"):
        report(probe, figures=tmp_path / "figures")
    assert svg.read_text() == "<svg>my own work</svg>"


def test_the_command_replaces_only_reports(probe, rig):
    before = probe.read_bytes()
    assert "probe.html" in rig.cli("report", probe)
    rig.cli("report", probe)
    assert "left alone" in rig.cli("report", probe, "-o", probe, expect=1)
    assert "not an HDF5 file" in rig.cli("report", "probe.html", "-o", "b.html", expect=1)
    assert probe.read_bytes() == before
    assert sorted(file.name for file in rig.folder.iterdir()) == ["probe.h5", "probe.html"]


def scripted(rows=30, continuous=True, **shapes):
    """Fields are given as a type and a shape, or as their values."""
    values = {
        name: RANDOM.uniform(0, 9, (rows, *given[1:])).astype(given[0])
        if isinstance(given, tuple)
        else np.asarray(given)
        for name, given in shapes.items()
    }
    fields = {name: Column(v.dtype.str, v.shape[1:]) for name, v in values.items()}
    return segment(fields, values, continuous=continuous)


SCRIPTS = {
    "channels": [scripted(volts=("float32", 3), on=("bool",), count=("uint64",))],
    "one row": [scripted(1, volts=("float64",))],
    "all missing": [scripted(volts=[np.nan] * 5)],
    "infinite": [scripted(volts=[1, np.inf, -np.inf, 1e30])],
    "text": [scripted(word=["a", "b"], reason=["", "why"])],
    "spectra": [scripted(counts=("int32", 500))],
    "sweeps": [scripted(continuous=False, volts=("float32",))] * 3,
    "track": [scripted(speed=("float32",), x=("float32",), y=("float32",))],
    "points": [scripted(continuous=False, z=("float32",), x=("int16",), y=("int16",))] * 2,
    "odd fields": [scripted(continuous=False, z=("float32", 40), masked=("int8",), x=("int8", 2))],
    "frames": [scripted(3, frame=("float32", 16, 16))],
    "volumes": [scripted(2, volume=("uint8", 9, 9, 9))],
    "changed": [scripted(3, frame=("uint8", 16, 16)), scripted(volts=("float32",))],
    "no time": [Segment(Layout({"volts": Column("float32")}), Block(volts=np.ones(4, "f4")))],
}


@pytest.mark.parametrize("kind", SCRIPTS)
def test_any_stream_is_shown(tmp_path, report, kind):
    runs = [make_run(tmp_path / f"{name}.h5", {"probe": SCRIPTS[kind]}) for name in "ab"]
    titles = [figure.title for figure in report(runs[0], jung=True).figures]
    assert any(title.startswith(("probe", "Gallery")) for title in titles)
    assert len(report(*runs)["Each run"].records) == 2


def test_a_trace_of_several_segments_is_drawn_once(tmp_path, report):
    written = report(make_run(tmp_path / "a.h5", {"probe": SCRIPTS["sweeps"]}))
    assert len(written.all("probe: volts")) == 1


def test_a_view_that_fails_leaves_the_rest(probe, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "view", lambda *_: 1 / 0)
    write_report([probe], tmp_path / "report")
    written = Report(tmp_path / "report")
    assert "It cannot be shown. ZeroDivisionError" in written.text
    assert written["Streams"].records[0]["rows"] == "9"
