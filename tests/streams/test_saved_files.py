"""Every reader, by every way of saving. Each must give the values that were saved."""

import csv
import io
import re
import unicodedata

import numpy as np
import pytest
from click.testing import CliRunner

from benchside.cli.main import benchside
from benchside.cli.training.labels import read_labels
from benchside.drivers.hr800.driver import HR800
from benchside.drivers.skalar.driver import Skalar
from benchside.journal.locate import folders_of
from benchside.processing.spectra.references import read_reference
from benchside.processing.vergence.calibration import Calibration
from benchside.recording import open_run
from benchside.service.configuration import load_plan
from benchside.streams import BenchsideError, MemoryOutlet

AXIS = 990.5 + 2 * np.arange(12)
COUNTS = np.random.default_rng(0).integers(-500, 3000, (9, 12)) + 0.25
POINTS = [[at // 3 * 1.5, at % 3 * 1.5, *row] for at, row in enumerate(COUNTS)]
HEADER = [["#Title=", "Dent usée, 5 µm"], ["#AxisType[1]=Spectr"], ["#AxisUnit[1]=nm"]]


def saved(
    rows,
    separator=None,
    *,
    own,
    end="\n",
    encoding="utf-8",
    marks=".",
    above="",
    row=list,
    cell=str,
    quoting=csv.QUOTE_MINIMAL,
    below="",
):
    """`marks` are the decimal mark and, if thousands are grouped, the mark for that."""
    local = str.maketrans({".": marks[0], ",": marks[1:]})
    writer = csv.writer(
        file := io.StringIO(), delimiter=separator or own, quoting=quoting, lineterminator="\n"
    )
    for cells in rows:
        texts = (f"{c:,}".translate(local) if isinstance(c, float) else c for c in cells)
        writer.writerow(row(map(cell, texts)))
    return (above + file.getvalue() + below).replace("\n", end).encode(encoding)


WAYS = {
    "clean": {},
    "Windows": {"end": "\r\n", "encoding": "utf-8-sig"},
    "old Mac": {"end": "\r"},
    "doubled line ends": {"end": "\r\r\n"},
    "Unicode text": {"separator": "\t", "end": "\r\n", "encoding": "utf-16"},
    "big-endian UTF-16": {"above": "\ufeff", "encoding": "utf-16-be"},
    "commas": {"separator": ","},
    "tabs": {"separator": "\t"},
    "German": {"separator": ";", "marks": ","},
    "German, grouped": {"separator": ";", "marks": ",."},
    "French, grouped": {"separator": ";", "marks": ",\u202f"},
    "Swiss, grouped": {"separator": ";", "marks": ".'"},
    "English, grouped": {"marks": ".,"},
    "decimal commas in quotes": {"separator": ",", "marks": ","},
    "sep line": {"separator": ";", "above": "sep=;\n"},
    "all in quotes": {"quoting": csv.QUOTE_ALL},
    "titles": {"above": "Batch 7, second day\nMeasured 2026-03-01\n\n"},
    "empty rows": {"separator": ";", "above": ";;\n", "below": ";;\n\n  \n"},
    "trailing separators": {"row": lambda cells: [*cells, "", ""]},
    "spaces": {"cell": lambda text: f"{text} " if text else ""},
    "decomposed accents": {"cell": lambda text: unicodedata.normalize("NFD", text)},
    "typeset minus": {"cell": lambda text: re.sub("^-", "−", text)},
    "end of file mark": {"below": "\x1a"},
}


def read(driver, path):
    folder = {"folder": path.parent} if driver is HR800 else {}
    reader, out = driver(driver.settings_type(**folder)), MemoryOutlet()
    reader.read([path], out)
    assert reader.accepts(path)
    assert not [event.message for event in out.events if event.level == "error"]
    [segment] = out.segments
    return segment


def check_spectra(path, rows=9, unit="nm"):
    segment = read(HR800, path)
    np.testing.assert_array_equal(segment["spectral_axis"], AXIS)
    np.testing.assert_array_equal(segment["intensity"], COUNTS[:rows])
    assert segment.layout.constants["spectral_axis"].unit == unit
    return segment


def check_map(path):
    segment = check_spectra(path)
    assert np.c_[segment["y"], segment["x"]].tolist() == [point[:2] for point in POINTS]
    title = segment.layout.attributes["header"]["Title"]
    assert unicodedata.normalize("NFC", title) == HEADER[0][1]


def check_rows(path):
    segment = check_spectra(path, unit="1/cm")
    assert (set(segment["label"]), segment["x"][1]) == ({"émail"}, 1.5)


def check_reference(path):
    reference = read_reference(path)
    np.testing.assert_array_equal([reference.axis.value, reference.intensity], [AXIS, COUNTS[0]])
    assert reference.axis.unit == "nm"


def check_eye(path):
    segment = read(Skalar, path)
    np.testing.assert_array_equal([segment["left"], segment["right"]], COUNTS[:2])
    assert (segment.layout.attributes["rate_hz"], segment.layout.fields["left"].unit) == (400, "mV")
    assert not HR800(HR800.settings_type(folder=path.parent)).accepts(path)


def check_labels(path):
    (image := path.parent / "lame é" / "a 1.png").parent.mkdir()
    image.touch()
    [entry] = read_labels(path, bool).entries
    assert (entry.path, entry.label, entry.patient) == (image, "bénin", "P7")


SINGLE = list(zip(AXIS, COUNTS[0], strict=True))
EYE = list(zip(np.arange(12) * 2.5, *COUNTS[:2], strict=True))
FILES = {
    "map.txt": ([*HEADER, ["", "", *AXIS], *POINTS], check_map),
    "map.csv": ([*HEADER, ["", "", *AXIS], *POINTS], check_map),
    "single.txt": ([*HEADER, *SINGLE], lambda path: check_spectra(path, 1)),
    "headed.txt": ([["Wavelength (nm)", "Counts"], *SINGLE], lambda path: check_spectra(path, 1)),
    "script.txt": ([["# wavelength_nm", "counts"], *SINGLE], lambda path: check_spectra(path, 1)),
    "rows.csv": ([["Label", "Y", "X", *AXIS], *(["émail", *p] for p in POINTS)], check_rows),
    "columns.CSV": (
        [["WAVELENGTH", *"abcdefghi"], *zip(AXIS, *COUNTS, strict=True)],
        check_spectra,
    ),
    "reference.txt": ([*HEADER, *SINGLE, ["##END="]], check_reference),
    "eye.csv": ([["Time (ms)", "LEFT [mV]", "right_mV"], *EYE], check_eye),
    "units.csv": ([["time", "left", "right"], ["ms", "(mV)", "mV"], *EYE], check_eye),
    "labels.csv": (
        [["File Name", "LABEL", "Patient ID"], ["lame é\\a 1.png", "bénin", "P7"]],
        check_labels,
    ),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", FILES)
def test_a_table_gives_what_was_saved(tmp_path, name, way):
    rows, check = FILES[name]
    (tmp_path / name).write_bytes(saved(rows, own="\t" if ".txt" in name else ",", **WAYS[way]))
    check(tmp_path / name)


def test_an_old_code_page_does_harm_only_in_text_that_is_used(tmp_path):
    def save(name, rows):
        (tmp_path / name).write_bytes(saved(rows, own=",", encoding="cp1252"))
        return tmp_path / name

    eye = read(Skalar, save("eye.csv", [["time (ms)", "left (°)", "right (°)"], *EYE]))
    assert eye.layout.fields["left"].unit == "deg"
    spectra = read(HR800, save("map.csv", [["y (µm)", "x (µm)", *AXIS], *POINTS]))
    assert spectra.layout.fields["x"].unit == "µm"
    assert read_labels(
        save("a.csv", [["file", "label", "note"], ["a.csv", "x", "usé"]]), bool
    ).entries
    with pytest.raises(BenchsideError, match=r"line 2.*CSV UTF-8"):
        read_labels(save("a.csv", [["file", "label"], ["a.csv", "bénin"]]), bool)


def test_an_emptied_last_column_is_on_record(tmp_path):
    rows = [[*row[:-1], ""] for row in (["", "", *AXIS], *POINTS)]
    (path := tmp_path / "map.txt").write_bytes(saved(rows, own="\t"))
    HR800(HR800.settings_type(folder=tmp_path)).read([path], out := MemoryOutlet())
    np.testing.assert_array_equal(out.segments[0]["intensity"], COUNTS[:, :-1])
    assert "ends in an empty column" in out.events[0].message


CONFIGURATION = """# Labo d'Orléans
[recording]
folder = 'données\\mes runs'
[sources.raman]
driver = "hr800"
folder = "exports"
"""
TYPED = {
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text).encode(),
    "from a web page": lambda text: text.replace(" = ", "\xa0=\xa0").encode(),
    "an ANSI comment": lambda text: b"# r\xe9gl\xe9\n" + text.encode(),
}


@pytest.mark.parametrize("way", TYPED)
def test_toml_gives_what_was_typed(tmp_path, way):
    (runs := tmp_path / "données" / "mes runs").mkdir(parents=True)
    (path := tmp_path / "typed.toml").write_bytes(TYPED[way](CONFIGURATION))
    assert load_plan(path).recording.folder.samefile(runs)
    assert folders_of(path).runs.samefile(runs)
    eye = "degrees_per_volt = 2.5\noffset_deg = 1\n"
    path.write_bytes(TYPED[way](f"[left]\n{eye}[right]\n{eye}"))
    assert Calibration.load(path).right.transform(2) == 6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (rb'folder = "C:\new\table"', "control character.*single quotes"),
        (rb'folder = "C:\Users\lab"', "line 2.*single quotes"),
        (rb'folder = "D:\runs\"', "line 2.*single quotes"),
        ("folder = “runs”".encode(), "line 2.*straight quotes"),
        (b"max_hours = 1,5", "line 2.*decimal point"),
        (b'folder = "donn\xe9es"', "Save it as UTF-8"),
        (b"folder = " + b"[" * 5000, "recursion"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("reader", [load_plan, folders_of])
def test_toml_that_means_something_else_is_refused(tmp_path, reader, line, message):
    (tmp_path / "typed.toml").write_bytes(b"[recording]\n" + line + b"\n")
    with pytest.raises(BenchsideError, match=message):
        reader(tmp_path / "typed.toml")


@pytest.mark.parametrize("way", ["Unicode text", "German, grouped"])
def test_analyze_takes_such_files_from_such_folders(tmp_path, way):
    (folder := tmp_path / unicodedata.normalize("NFD", "données [2] été")).mkdir()
    (folder / "carte é.txt").write_bytes(saved(FILES["map.txt"][0], own="\t", **WAYS[way]))
    (config := folder / "benchside.toml").write_bytes(TYPED["PowerShell"](CONFIGURATION))
    arguments = ["analyze", folder, "-c", config, "-o", folder / "résultat.h5"]
    done = CliRunner().invoke(benchside, list(map(str, arguments)), catch_exceptions=False)
    assert not done.exit_code, done.output
    with open_run(folder / "résultat.h5") as run:
        np.testing.assert_array_equal(run["raman"][0]["intensity"], COUNTS)
