import h5py
import numpy as np
import pytest

from benchside.journal.log import LogOutlet
from benchside.journal.plan import Plan, RecordingSettings
from benchside.journal.run import Journal, RunInfo
from benchside.recording import open_run, write_run, writer
from benchside.recording.sealing import seal
from benchside.streams import BenchsideError, Block, Column, Constant, Layout, Status

SPECTRA = Layout(
    {
        "intensity": Column("float32", (1000,), "counts", ("shift",), "As measured"),
        "label": Column("str"),
        "good": Column("bool"),
    },
    {
        "shift": Constant(np.linspace(0, 1, 1000), "1/cm"),
        "gain": Constant(2.5),
        "classes": Constant(["a", "ß"]),
        "nothing": Constant(np.empty((0, 1000)), axes=("", "shift")),
    },
    {"file": "día 1/tooth.txt", "n": 3, "ok": True, "header": [["k", "v"]], "my_indices": 1.5},
)


def spectra(rows):
    intensity = np.random.default_rng(0).normal(size=(rows, 1000)).astype(np.float32)
    return Block(
        intensity=intensity, label=[f"={n}" for n in range(rows)], good=intensity[:, 0] > 0
    )


def journal_of(folder, layout=SPECTRA, block=None, step=97, **info):
    plan = Plan(text="# as typed", recording=RecordingSettings(run_per="data"))
    noon = 1_800_014_400 * 10**9
    journal = Journal.create(folder, RunInfo(plan=plan, started_ns=noon, ended_ns=noon, **info))
    out = LogOutlet(journal.path("data"), source=True)
    out.open(layout)
    block = spectra(3) if block is None else block
    for start in range(0, block.rows, step):
        out.push(block.take(slice(start, start + step)))
    out.event("error", "refused", "nul \0 and stray \udcff")
    out.close(Status.OUTAGE, "Unplugged.", attributes={"sha256": "abc"})
    return journal


@pytest.mark.parametrize("rows", [0, 1, 262, 263, 1500])
def test_a_run_comes_back_whole_and_plain_h5py_reads_it(tmp_path, rows):
    block, path = spectra(rows), tmp_path / "run.h5"
    write_run(journal_of(tmp_path / "j", block=block, metadata={"operator": "Åse"}), path)
    with open_run(path) as run:
        [segment] = run["data"]
        assert segment.layout.replace("time") == SPECTRA.with_attributes(sha256="abc")
        assert (segment.rows, segment.status, segment.reason) == (rows, "outage", "Unplugged.")
        assert (run.metadata, run.plan.text) == ({"operator": "Åse"}, "# as typed")
        assert [(s, e.message) for s, e in run.events] == [("data", r"nul \x00 and stray \udcff")]
        for name, values in block.items():
            assert segment[name].tolist() == values.tolist()
    with h5py.File(path) as file:
        np.testing.assert_array_equal(
            file["/entry/data/segment_0001/intensity"], block["intensity"]
        )


def test_rows_larger_than_a_chunk_come_back(tmp_path):
    images = np.random.default_rng(0).integers(4096, size=(3, 701, 500, 3), dtype=np.uint16)
    layout = Layout({"image": Column("uint16", images.shape[1:])})
    write_run(journal_of(tmp_path / "j", layout, Block(image=images), 2), tmp_path / "run.h5")
    with open_run(tmp_path / "run.h5") as run:
        np.testing.assert_array_equal(run["data"][0]["image"], images)


def test_the_file_follows_nexus_and_uses_built_in_filters(tmp_path):
    write_run(journal_of(tmp_path / "j"), tmp_path / "run.h5")
    with h5py.File(tmp_path / "run.h5") as node:
        while "default" in node.attrs:
            node = node[node.attrs["default"]]
        signal = node[node.attrs["signal"]]
        assert (node.attrs["NX_class"], list(node.attrs["axes"])) == ("NXdata", [".", "shift"])
        assert (signal.attrs["units"], signal.compression, signal.shuffle) == (
            "counts",
            "gzip",
            True,
        )
        assert [dimension[0].name.split("/")[-1] for dimension in signal.dims] == ["time", "shift"]


def test_a_failure_leaves_no_file_and_an_existing_one_is_never_replaced(tmp_path, monkeypatch):
    journal, path = journal_of(tmp_path / "j"), tmp_path / "run.h5"
    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_segment", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            write_run(journal, path)
    assert [p.name for p in tmp_path.iterdir()] == ["j"]
    with pytest.raises(BenchsideError, match="never overwritten"):
        write_run(journal, path, lambda _: path.write_text("saved meanwhile"))
    assert path.read_text() == "saved meanwhile"


def test_sealing_names_the_file_after_the_map_once_and_never_collides(tmp_path):
    first, second = journal_of(tmp_path / "a"), journal_of(tmp_path / "b")
    names = [seal(journal, tmp_path).name for journal in (first, second, first, second)]
    assert [name[10:] for name in names] == ["_tooth.h5", "_tooth_2.h5"] * 2
    assert names[0].startswith("2027-01-1")


@pytest.mark.parametrize("name", ["../../out", "C:\\x|y?", "\n", "é" * 300])
def test_a_name_cannot_leave_the_folder(tmp_path, name):
    path = seal(journal_of(tmp_path / "j", name=name), tmp_path)
    assert path.parent == tmp_path
    with open_run(path) as run:
        assert run.name == name


def test_a_run_with_no_rows_leaves_no_file(tmp_path):
    assert seal(journal_of(tmp_path / "j", block=spectra(0)), tmp_path) is None


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "text.h5").write_text("hello")
    h5py.File(tmp_path / "other.h5", "w").close()
    for name, cause in (("text.h5", "not an HDF5 file"), ("other.h5", "not a Benchside run")):
        with pytest.raises(BenchsideError, match=f"{name} is {cause}"):
            open_run(tmp_path / name)


def test_a_square_image_has_a_scale_of_its_own_for_each_dimension(tmp_path):
    layout, block = Layout({"image": Column("uint8", (4, 4))}), Block(image=np.ones((4, 4, 4)))
    write_run(journal_of(tmp_path / "j", layout, block), tmp_path / "run.h5")
    with h5py.File(tmp_path / "run.h5") as file:
        image = file["/entry/data/segment_0001/image"]
        assert len({dimension[0].name for dimension in image.dims}) == 3
