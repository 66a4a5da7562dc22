import csv
import sys

import numpy as np
import pytest

from benchside.cli.inputs import Inputs
from benchside.drivers.hr800.driver import HR800
from benchside.drivers.hr800.settings import HR800Settings
from benchside.testing.drivers import TrialOutlet

AXIS = 400.5 + 2 * np.arange(12)
SPECTRA = np.random.default_rng(0).integers(0, 900, (9, 12)) + 0.25
EYE = "time,left,right\n" + "".join(f"{i / 200},{i % 3},1.5\n" for i in range(50))


def read(path):
    out = TrialOutlet()
    HR800(HR800Settings(folder=path.parent)).read([path], out)
    return out


def lines(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def in_rows(*headings, before=lambda i: ()):
    return lines([*headings, *AXIS], *([*before(i), *row] for i, row in enumerate(SPECTRA)))


def in_columns(*header):
    return lines(header, *zip(AXIS, *SPECTRA, strict=True)).lstrip()


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return read(tmp_path / name)

    return read_text


def test_real_xml_and_wdf_files_match_their_manifest(shared_data, missing):
    try:
        import rsciio  # noqa: F401
    except ImportError:
        missing("needs the extra `formats`")
    with (shared_data / "raman/MANIFEST.tsv").open(encoding="utf-8") as file:
        rows = [r for r in csv.DictReader(file, delimiter="\t") if r["kind"] in ("xml", "wdf")]
    assert len(rows) == 5
    for row in rows:
        path = shared_data / "raman" / row["file"]
        out = read(path)
        [segment] = out.segments
        assert segment["intensity"].shape == (int(row["n_spectra"]), int(row["n_channels"]))
        ends = [float(row["axis_first"]), float(row["axis_last"])]
        assert segment["spectral_axis"][[0, -1]] == pytest.approx(ends, rel=1e-6)
        total = segment["intensity"].sum(dtype=np.float64)
        assert total == pytest.approx(float(row["intensity_sum"]), rel=1e-7)
        if row["n_x"]:
            assert [len(set(segment[a])) for a in "yx"] == [int(row["n_y"]), int(row["n_x"])]
            assert segment["y"][0] == segment["y"][1]
        if row["kind"] == "wdf":
            assert segment["intensity"].tobytes() in path.read_bytes()
        assert bool(out.messages("doubtful")) == ("interrupted" in row["file"])


@pytest.mark.parametrize("name", ["renishaw_map.wdf", "labspec_map.xml"])
def test_a_cut_short_vendor_file_is_refused(shared_data, tmp_path, name):
    (tmp_path / name).write_bytes((shared_data / "raman" / name).read_bytes()[:1500])
    out = read(tmp_path / name)
    assert not out.segments
    assert out.messages("refused")[0].startswith(name)


def test_a_missing_extra_names_its_install_command(read_text, monkeypatch):
    monkeypatch.setitem(sys.modules, "rsciio.renishaw", None)
    [message] = read_text("WDF1....", "map.wdf").messages("refused")
    assert 'pip install "benchside[formats]"' in message


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "Batch 7\nLaser,785\n\n" + text + "\n\n",
    ],
)
@pytest.mark.parametrize(
    ("text", "others"),
    [
        (in_rows(), []),
        (in_rows("", before=lambda i: [i]), ["position"]),
        (in_rows("", "", before=lambda i: divmod(i, 3)), ["y", "x"]),
        (in_rows("X (mm)", "Y (mm)", before=lambda i: divmod(i, 3)), ["x", "y"]),
        (in_rows("Time [s]", before=lambda i: [2.5 * i]), ["elapsed"]),
        (in_rows("Wavenumber", "Label", before=lambda i: [f"s{i}", "a"]), ["name", "label"]),
        (in_columns(), []),
        (in_columns("Raman shift (cm-1)", *"abcdefghi"), ["name"]),
        (in_columns("wavenumber", *range(10, 100, 10)), ["name"]),
        (in_columns("", *range(9)), ["name"]),
        (lines(["Wavenumber", *"abcdefghi"]) + in_columns("(cm-1)", *["au"] * 9), ["name"]),
    ],
)
def test_tables_give_their_spectra(read_text, save, text, others):
    out = read_text(save(text))
    assert not out.events
    [segment] = out.segments
    np.testing.assert_array_equal(segment["spectral_axis"], AXIS)
    np.testing.assert_array_equal(segment["intensity"], SPECTRA)
    assert list(segment.layout.fields) == ["intensity", *others, "time"]


def test_a_heading_gives_the_unit(read_text):
    [segment] = read_text(in_columns("Wavelength (nm)", *"abcdefghi")).segments
    assert segment.layout.constants["spectral_axis"].unit == "nm"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (in_columns("", *range(10, 100, 10)), "either the first row or the first column"),
        (in_rows()[:-30], "line 10: too few values"),
        (in_columns("shift", *"abcdefghi").replace("410.5", "300"), "line 7: the first column"),
        (in_rows().replace("410.5", "#REF!"), 'line 1: "#REF!" in the axis'),
        (in_rows("x", before=lambda i: [i if i < 8 else "Total"]), 'line 10: "Total"'),
        (EYE, "not a table of spectra"),
        (EYE.replace("0.0,0,1.5", "0.0,,"), "not a table of spectra"),
        (",time,left,right\n" + lines(*([i, i / 200, 1, 2] for i in range(50, 90))), "not a table"),
        ("file,label,points\na.txt,bone,1; 2; 3; 4; 5; 6; 7; 8; 9; 10\n", "not a table of spectra"),
        ("", "empty"),
    ],
)
def test_other_tables_are_refused(read_text, text, cause):
    out = read_text(text)
    assert not out.segments
    assert cause in out.messages("refused")[0]


def test_spectra_and_eye_recordings_are_told_apart(tmp_path):
    for name, text in {"eye": EYE, "rows": in_rows(), "columns": in_columns()}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    assert Inputs([tmp_path / "eye.csv"]).template() == "vergence"
    for path in (tmp_path / "rows.csv", tmp_path / "columns.csv", tmp_path):
        assert Inputs([path]).template() == "raman"


@pytest.mark.parametrize(
    ("end", "cell"),
    [(0, "4O0.5"), (0, "#VALUE!"), (0, "n/a"), (0, ""), (0, "about 400.5"), (-1, "422.5x")],
)
def test_a_damaged_end_of_the_axis_is_not_taken_for_a_heading(read_text, end, cell):
    table = in_rows("x", "y", before=lambda i: (i, 0)).replace(str(AXIS[end]), cell, 1)
    [refusal] = read_text(table).messages("refused")
    assert f'"{cell}" in the axis is no number' in refusal


@pytest.mark.parametrize("heading", ["#", "T2", "pH 7.4", "day 14"])
def test_a_heading_may_hold_digits(read_text, heading):
    [segment] = read_text(in_rows(heading, before=lambda i: ["a"])).segments
    np.testing.assert_array_equal(segment["intensity"], SPECTRA)
