import csv
import hashlib
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchside.drivers.hr800 import export
from benchside.drivers.hr800.driver import HR800
from benchside.drivers.hr800.parser import MAX_LINE_BYTES, Parser
from benchside.drivers.hr800.settings import HR800Settings
from benchside.simulators.hr800 import dentin_map, write_map
from benchside.streams import BenchsideError, Block
from benchside.testing.drivers import TrialOutlet

MAP = b"#Title=\t5 \xb5m\n\t\t100.5\t101.5\t103\r\n-1.5\t0\t10\t-2\t3e2\r\n-1.5\t2\t0.25\t0\t7\r\n"


def read(path, **settings):
    out = TrialOutlet()
    HR800(HR800Settings(folder=path.parent, **settings)).read([path], out)
    return out


@pytest.fixture
def read_bytes(tmp_path):
    def read_bytes(data, name="map.txt", **settings):
        (tmp_path / name).write_bytes(data)
        return read(tmp_path / name, **settings)

    return read_bytes


def test_every_real_export_matches_its_manifest(shared_data):
    with (shared_data / "raman/MANIFEST.tsv").open(encoding="utf-8") as file:
        rows = [r for r in csv.DictReader(file, delimiter="\t") if r["file"].endswith(".txt")]
    assert len(rows) > 25
    for row in rows:
        path = shared_data / "raman" / row["file"]
        out = read(path)
        if row["kind"] not in ("map", "series", "single"):
            [refusal] = out.messages("refused")
            assert refusal.startswith(row["file"])
            assert not out.segments
            continue
        [segment] = out.segments
        assert segment["intensity"].shape == (int(row["n_spectra"]), int(row["n_channels"]))
        ends = [float(row["axis_first"]), float(row["axis_last"])]
        assert segment["spectral_axis"][[0, -1]].tolist() == ends
        total = segment["intensity"].sum(dtype=np.float64)
        assert total == pytest.approx(float(row["intensity_sum"]), rel=1e-7)
        assert segment.layout.attributes["kind"] == row["kind"]
        assert segment.layout.attributes["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
        unit = segment.layout.constants["spectral_axis"].unit
        assert unit == ("nm" if "_nm" in row["file"] else "1/cm")
        if row["kind"] == "map" and "bad_coords" not in row["file"]:
            counts = [len(np.unique(segment[axis])) for axis in "yx"]
            assert counts == [int(row["n_y"]), int(row["n_x"])]


@pytest.mark.parametrize(
    "data",
    [
        MAP,
        MAP.replace(b"\r\n", b"\n").replace(b"\n", b"\r"),
        MAP.replace(b".", b","),
        MAP.replace(b"\r\n", b"\t\t\r\n"),
        MAP.replace(b"\r\n", b"\r\n\r\n\t\t\r\n"),
        MAP.rstrip(),
        MAP.replace(b"\t", b";").replace(b"=;", b"=\t").replace(b"-1.5", b'"-1.5"'),
        b"\xef\xbb\xbf" + MAP,
        MAP.decode("latin-1").encode(),
        MAP + b"\x1a",
    ],
)
def test_ways_of_saving_give_the_same(read_bytes, data):
    [segment] = read_bytes(data).segments
    assert segment["intensity"].tolist() == [[10, -2, 300], [0.25, 0, 7]]
    assert segment["spectral_axis"].tolist() == [100.5, 101.5, 103]
    assert (segment["y"].tolist(), segment["x"].tolist()) == ([-1.5, -1.5], [0, 2])
    assert segment.layout.attributes["header"] == {"Title": "5 µm"}


@given(st.lists(st.integers(0, len(MAP)), max_size=8))
def test_any_split_into_pieces_gives_the_same(cuts):
    parser, cuts = Parser("map.txt"), [0, *sorted(cuts), len(MAP)]
    blocks = [b for start, end in pairwise(cuts) for b in parser.feed(MAP[start:end])]
    whole = Block.concatenate(blocks + parser.finish())
    assert whole["intensity"].tolist() == [[10, -2, 300], [0.25, 0, 7]]


@given(st.integers(0, len(MAP)), st.integers(0, 9), st.text("\t\r\n #.,-e1x\0", max_size=4))
def test_damage_gives_spectra_or_a_message(start, length, patch):
    parser = Parser("map.txt")
    try:
        outcome = parser.feed(MAP[:start] + patch.encode() + MAP[start + length :])
        outcome += parser.finish()
    except BenchsideError as error:
        outcome = str(error).startswith("map.txt, line ")
    assert outcome


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "map.txt is empty"),
        (b"#Title=\tx\n", "line 1: ends before any spectrum"),
        (b"\t\t1\t2\n", "line 1: ends before any spectrum"),
        (MAP[:-6], "line 4: 1 values, but the spectral axis has 3. Was the export cut short?"),
        (MAP.replace(b"\t-2", b"\t-2\t11"), "line 3: 4 values, but the spectral axis has 3"),
        (MAP.replace(b"\t10\t", b"\t\t"), "line 3: 2 values"),
        (MAP.replace(b"0.25", b"#N/A"), "line 4: '#N/A' is not a number"),
        (MAP.replace(b"3e2", b"3e99"), "line 3: '3e99' is not a number"),
        (MAP.replace(b"3e2", b"1,234"), "line 3: '1,234' is not a number"),
        (b"1,5\t2\n2,5\t1.234\n", 'line 2: "1.234" in column 2 could hold a decimal mark'),
        (b",,1.5,2.5\n0,0,7,8\n", "line 1: ',,1.5,2.5' is not a number"),
        (b"100\n101\n", "line 1: a single spectrum has 2 columns"),
        (b"#N/A\t1\n2\t2\n3\t3\n", "line 1: a number of the spectral axis is missing"),
        (b"Dear diary\n", "line 1: 'Dear' is not a number"),
        (b"\x89PNG\0\0\0\rIHDR", "line 1: binary data"),
        (MAP + bytes(500), "line 5: zero bytes in place of text"),
        pytest.param(b"1" * (MAX_LINE_BYTES + 1), "line 1: longer than", id="endless line"),
        pytest.param(b"\t1\t2" * 300_000, "at most 500,000 channels", id="endless axis"),
    ],
)
def test_a_bad_file_gets_one_message_and_leaves_no_segment(read_bytes, data, message):
    out = read_bytes(data)
    [refusal] = out.events
    assert (refusal.level, refusal.kind) == ("error", "refused")
    assert message in refusal.message
    assert not out.segments


def test_a_header_line_may_be_in_a_spreadsheets_quotes(read_bytes):
    [segment] = read_bytes(b'"#Remark=wet, etched"\t\t\r\n' + MAP).segments
    assert segment.layout.attributes["header"]["Remark"] == "wet, etched"
    assert segment["intensity"].tolist() == [[10, -2, 300], [0.25, 0, 7]]


def test_more_coordinates_than_the_header_names_are_doubted(read_bytes):
    [doubt] = read_bytes(b"#AxisType[2]=Z\n" + MAP).messages("doubtful")
    assert "its axis may lack a first number" in doubt


def test_labspecs_own_format_gets_the_way_out(read_bytes):
    [refusal] = read_bytes(b"LabSpec6\0", "tooth.L6M").messages("refused")
    assert "tooth.L6M is in LabSpec 6's own format" in refusal
    assert "Save As" in refusal


def test_a_picture_is_told_from_a_series_by_its_square_pixels(read_bytes):
    picture = b"\t-2\t0\t2\n-2\t1\t1\t1\n0\t1\t1\t1\n2\t1\t1\t1\n"
    assert "exported picture" in read_bytes(picture).messages("refused")[0]
    assert read_bytes(picture, allow_pictures=True).total_rows == 3
    assert read_bytes(picture.replace(b"\n-2\t", b"\n-9\t")).total_rows == 3


@pytest.mark.parametrize(
    ("axis_types", "names"),
    [
        (["Time"], ["elapsed"]),
        (["Z"], ["z"]),
        (["X", "Z"], ["z", "x"]),
        (["XA", "YA"], ["y", "x"]),
        (["X", "Y", "Z"], ["z", "y", "x"]),
        (["Intensity"], ["position"]),
    ],
)
def test_coordinates_are_named_for_what_they_are(read_bytes, axis_types, names):
    header = "".join(f"#AxisType[{i}]={kind}\n" for i, kind in enumerate(axis_types, start=2))
    columns = [str(number) for number in range(len(names))]
    body = "\t" * len(names) + "100\t101\n" + "\t".join([*columns, "5", "6"]) + "\n"
    [segment] = read_bytes((header + body).encode()).segments
    assert [segment[name][0] for name in names] == list(range(len(names)))


def test_a_map_too_large_for_memory_is_exact_and_all_or_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "IN_MEMORY_BYTES", 1000)
    tooth = dentin_map(1200)
    path = write_map(tooth, tmp_path / "tooth.txt")
    [segment] = read(path).segments
    np.testing.assert_array_equal(segment["intensity"], tooth.intensity)
    path.write_bytes(path.read_bytes()[:-100])
    assert not read(path).total_rows
