import csv
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile

from benchside.drivers.camera.decoding import decode
from benchside.recording import open_run
from benchside.recording.export import export_run, tiff
from benchside.recording.spreadsheets import as_text, from_text
from benchside.streams import BenchsideError, Block, Column, Constant, Layout, Segment, Status
from tests.recording.making import MOLAR, NOON_NS, command, format_1, run_file, scan

IMAGEJ = Path("/usr/share/java/ij.jar")
FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "-1+2", "'=1", '=",\n"']


def exported(tmp_path, *options, **streams):
    done = command("export", run_file(tmp_path / "run.h5", **streams), *options)
    assert done.exit_code == 0
    return tmp_path / "run"


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        headings, *rows = csv.reader(file)
    return dict(zip(headings, map(list, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "int64", "uint64"])
def test_every_number_reads_back_exactly(tmp_path, dtype):
    values = np.frombuffer(np.random.default_rng(0).bytes(24_000), dtype).reshape(-1, 3).copy()
    is_float = values.dtype.kind == "f"
    if is_float:
        values[:2] = [[np.inf, -np.inf, np.nan], [-0.0, 0.1, np.finfo(dtype).smallest_subnormal]]
    segment = Segment(Layout({"v": Column(dtype, (3,))}), Block(v=values))
    found = table(exported(tmp_path, data=[segment]) / "data.csv")
    cells = zip(found["v[1]"], found["v[2]"], found["v[3]"], strict=True)
    back = [[float(cell or "nan") if is_float else int(cell) for cell in row] for row in cells]
    np.testing.assert_array_equal(np.array(back, dtype), values)


def test_no_cell_or_heading_is_a_formula_and_negative_numbers_stay_numbers(tmp_path):
    layout = Layout(
        {"note": Column("str"), "p": Column("int8", (len(FORMULAS),), "=unit", ("classes",))},
        {"classes": Constant(FORMULAS)},
        {"file": "=cmd.txt"},
    )
    notes = [*FORMULAS, "-12", "-1.5e-3", "it's", 'µ, "so"']
    block = Block(note=notes, p=np.full((len(notes), len(FORMULAS)), -3))
    folder = exported(tmp_path, data=[Segment(layout, block, Status.FAILED, "@reason")])
    found = table(folder / "data.csv")
    assert found["note"] == [*(f"'{text}" for text in FORMULAS), *notes[-4:]]
    assert found["p[=1+1] (=unit)"][0] == "-3"
    for path in folder.rglob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = {cell.strip() for row in csv.reader(file) for cell in row}
        assert {c for c in cells if c.startswith(tuple("=+-@"))} <= {"-3", "-12", "-1.5e-3"}
    assert [from_text(as_text(text)) for text in [*notes, "'a", ""]] == [*notes, "'a", ""]


def test_a_stream_s_segments_share_a_table_and_streams_share_a_clock(tmp_path):
    def at(*seconds, status=Status.COMPLETE):
        block = Block(v=seconds, time=[NOON_NS + round(s * 1e9) + 1 for s in seconds])
        return Segment(Layout({"v": Column("float32")}, continuous=True), block, status, "Why.")

    folder = exported(tmp_path, eye=[at(1, 1.5, status=Status.OUTAGE), at(4)], aux=[at(2)])
    eye = table(folder / "eye.csv")
    assert (eye["segment"], eye["since_start (s)"]) == (["1", "1", "2"], ["0.0", "0.5", "3.0"])
    assert eye["time"][0] == "2027-01-15T12:00:01.000000001Z"
    assert table(folder / "aux_.csv")["since_start (s)"] == ["1.0"]  # Windows has a device "aux".
    assert table(folder / "run.segments.csv")["status"] == ["complete", "outage", "complete"]


def test_segments_with_other_columns_get_another_table(tmp_path):
    folder = exported(tmp_path, "--format", "csv", data=[scan(n, x=[0]) for n in (2, 3, 2)])
    assert table(folder / "data.segment_0001.csv")["segment"] == ["1", "3"]
    assert table(folder / "data.segment_0002.csv")["intensity[402.5] (counts)"] == ["3.0"]


def test_constants_and_images_of_a_whole_run(tmp_path):
    command("export", format_1(tmp_path) / MOLAR, "-o", tmp_path / "out")
    loadings = table(tmp_path / "out/pca/loadings.csv")
    with open_run(tmp_path / MOLAR) as run:
        pca = run["pca"][0]
        assert list(map(float, loadings["loadings[2]"])) == pca["loadings"][1].tolist()
        assert list(map(float, loadings["spectral_axis (1/cm)"])) == pca["spectral_axis"].tolist()
        image = tifffile.imread(tmp_path / "out/camera/image/00002-s0-p001-2-normal.tif")
        np.testing.assert_array_equal(image, run["camera"][0]["image"][1], strict=True)


def test_real_pictures_come_back_with_their_scale_and_depth(shared_data, tmp_path):
    names = ["leica_16bit.ome.tif", "metamorph_12in16.tif", "shapes_packed_12bit_rgb.tif"]
    originals = [shared_data / "histology/formats" / name for name in names]
    (tmp_path / "camera.toml").write_text('[sources.camera]\ndriver = "camera"\nfolder = "."')
    command("analyze", *originals, "-c", tmp_path / "camera.toml", "-o", tmp_path / "run.h5")
    command("export", tmp_path / "run.h5")
    for paths in zip(originals, sorted(tmp_path.glob("run/camera/image/*")), strict=True):
        [one], [other] = (decode(path.read_bytes(), path.name) for path in paths)
        np.testing.assert_equal(*((p.pixels, p.pixel_size_um, p.full_scale) for p in (one, other)))


def test_a_large_map_is_written_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff, "PASS_BYTES", 7 * 2**20)
    y, x = np.divmod(np.arange(9990), 100)
    path = run_file(tmp_path / "run.h5", data=[scan(1000, x=x, y=y)])
    with open_run(path) as run:
        tracemalloc.start()
        export_run(run, tmp_path / "out", formats=["tiff"])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        cube = run["data"][0].cube()
    assert peak < cube.nbytes / 2
    stack = tifffile.imread(tmp_path / "out/data/intensity.tif")
    np.testing.assert_array_equal(stack, cube.transpose(2, 0, 1))


@pytest.mark.heavy
def test_imagej_opens_maps_with_their_scale(tmp_path, missing):
    if not IMAGEJ.exists() or not shutil.which("javac"):
        missing("needs Debian's libij-java and default-jdk-headless")
    folder = exported(
        tmp_path, map=[scan(x=[10, 10.5, 11, 11], y=[-4, -4, -4, -2])], line=[scan(y=[0, 3])]
    )
    (tmp_path / "Look.java").write_text("""
        class Look { public static void main(String[] paths) { for (String path : paths) {
            var image = new ij.io.Opener().openImage(path);
            var scale = image.getCalibration();
            var stack = image.getStack();
            System.out.println(java.util.List.of(
                stack.getWidth(), stack.getHeight(), stack.size(), scale.pixelWidth,
                scale.pixelHeight, scale.getUnit().equals("\\u00B5m"), scale.getX(0), scale.getY(0),
                stack.getSliceLabel(2), stack.getVoxel(stack.getWidth() - 1, 1, 2)));
        }}}""")
    paths = (folder / name / "intensity.tif" for name in ("map", "line"))
    java = ["java", "-Djava.awt.headless=true", "-cp", IMAGEJ, tmp_path / "Look.java", *paths]
    assert subprocess.run(java, capture_output=True, text=True, check=True).stdout.splitlines() == [
        "[3, 2, 3, 0.5, 2.0, true, 10.0, -4.0, 401.5 1/cm, 3003.0]",
        "[1, 2, 3, 3.0, 3.0, true, 0.0, 0.0, 401.5 1/cm, 1003.0]",
    ]


def test_points_on_no_grid_get_a_table_and_with_a_step_a_tiff(tmp_path):
    x, y = np.random.default_rng(0).uniform(0, 10, (2, 300))
    path = run_file(tmp_path / "run.h5", data=[scan(x=x, y=y)])
    assert "lie on no grid. Give --step" in command("export", path).output
    assert len(table(tmp_path / "run/data.csv")["x (µm)"]) == 300
    command("export", path, "--format", "tiff", "--step", 2)
    assert tifffile.imread(tmp_path / "run/data/intensity.tif").shape == (3, 6, 6)


def test_nothing_is_written_if_one_file_is_there(tmp_path):
    path = run_file(tmp_path / "run.h5", data=[scan(x=[0, 1])])
    (tmp_path / "run").mkdir()
    (mine := tmp_path / "run/run.events.csv").write_text("mine")
    with pytest.raises(BenchsideError, match="never overwritten"):
        command("export", path)
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")
    with pytest.raises(BenchsideError, match='Did you mean "data"'):
        command("export", path, "-s", "dat")


def test_a_damaged_run_is_exported_only_on_request(tmp_path):
    path = run_file(tmp_path / "run.h5", data=[scan(x=[0, 1234.5])])
    path.write_bytes(path.read_bytes().replace(np.float64(1234.5).tobytes(), bytes(8)))
    with pytest.raises(BenchsideError, match="is damaged"):
        command("export", path)
    assert command("export", path, "--salvage").exit_code == 0
