import numpy as np
import pytest

from benchmarks.raman_real import read
from benchside.processing.spectra.references import read_reference
from benchside.streams import BenchsideError, Constant

TABLE = np.c_[np.arange(100.5, 130), np.arange(30) ** 2 - 1.25]


def written(folder, row="{},{}\n", header="", comma=False, encoding="utf-8"):
    cells = [[f"{v}".replace(".", "," if comma else ".") for v in pair] for pair in TABLE]
    path = folder / "quartz.csv"
    path.write_bytes((header + "".join(row.format(*pair) for pair in cells)).encode(encoding))
    return path


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"row": "{}, {}\r\n", "header": "##NAMES=Quartz\n##LASER=532 nm\n"},
        {"row": "   {}   {}\n\n"},
        {"row": "{} {}\n#200.5 9000\n"},
        {"row": "{};{};\r\n", "comma": True, "header": "Quarz 1;;\nShift (cm-1);Intensität\n"},
        {"row": '"{}","{}"\n', "comma": True, "encoding": "utf-8-sig"},
        {"row": "{} {}\r", "comma": True},
        {"row": "{}\t{}\r\n", "header": "#X (µm)=\t1.5\n", "comma": True, "encoding": "latin-1"},
    ],
)
def test_two_columns_are_read_however_they_were_saved(tmp_path, form):
    reference = read_reference(written(tmp_path, **form))
    np.testing.assert_array_equal(np.c_[reference.axis.value, reference.intensity], TABLE)
    assert reference.axis.unit != "nm"


def test_real_exports_give_what_the_driver_gives(shared_data):
    for path in (shared_data / "raman").glob("single*.txt"):
        reference, segment = read_reference(path), read(path)
        np.testing.assert_array_equal(reference.axis.value, segment["spectral_axis"])
        np.testing.assert_allclose(reference.intensity, segment["intensity"][0], rtol=1e-6)
        assert (reference.axis.unit or "1/cm") == segment.layout.constants["spectral_axis"].unit


def test_wavelengths_are_not_taken_for_shifts(tmp_path):
    reference = read_reference(written(tmp_path, header="Wavelength (nm),Counts\n"))
    axis = Constant(np.linspace(1000, 20_000, 30), "1/cm")
    with pytest.raises(BenchsideError, match="laser_nm"):
        reference.on(axis, None, 1)
    peer = np.interp(axis.value, 1e5 - 1e7 / TABLE[:, 0], TABLE[:, 1])
    np.testing.assert_allclose(reference.on(axis, 100, 1), peer)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "no single spectrum"),
        (b"0,100,5\n1,101,6\n" * 9, "no single spectrum"),
        (b"1\t5\n2\t5\n3\t5\n4\t5\n5\tfive\n6\t5\n", "line 5"),
        (b"1\t5\n2\tnan\n3\t5\n4\t5\n5\t5\n6\t5\n", "line 2"),
        (b"1.5\t5\n2.5\t1,234\n3.5\t5\n4.5\t5\n5.5\t5\n", "line 2"),
        (b"5,1\n9,2\n4,3\n8,4\n3,5\n7,6\n", "neither rises nor falls"),
        (b"\x89PNG\0\0\0\rIHDR", "binary"),
    ],
)
def test_anything_else_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "bad.txt").write_bytes(text)
    with pytest.raises(BenchsideError, match=f"bad.txt.*{message}"):
        read_reference(tmp_path / "bad.txt")


@pytest.mark.parametrize(
    "row", ["{},#N/A", "{},1O2", "{},", "{}x,17", "about {},17", "NaN,17", "#DIV/0!,17", ",17"]
)
def test_a_damaged_first_row_is_not_taken_for_a_heading(tmp_path, row):
    before = row.format(2 * TABLE[0, 0] - TABLE[1, 0])
    with pytest.raises(BenchsideError, match="line 2"):
        read_reference(written(tmp_path, header=f"Shift,Counts\n{before}\n"))


@pytest.mark.parametrize(
    "title", ["1024", ",0", "Laser,532", "2024,quartz", "4-nitrophenol,powder"]
)
def test_a_title_may_hold_a_number(tmp_path, title):
    reference = read_reference(written(tmp_path, header=f"{title}\n"))
    np.testing.assert_array_equal(reference.intensity, TABLE[:, 1])
