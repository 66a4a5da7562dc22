import json
import shutil
import subprocess
import sys
import zlib

import h5py
import numpy as np
import pytest

from benchside.recording.checksums import checksum_holds
from benchside.recording.verification import verify
from benchside.streams import BenchsideError, Block, Column, Layout, Segment, Status
from tests.recording.making import MOLAR, command, format_1, run_file, scan

NOTES = Segment(
    Layout({"note": Column("str")}, attributes={"header": "grating 600"}), Block(note=["enamel"])
)


@pytest.fixture
def path(tmp_path):
    return run_file(tmp_path / "run.h5", map=[scan(1000, x=np.arange(600))], notes=[NOTES])


def flipped(path, at, bit=0):
    data = bytearray(path.read_bytes())
    data[at] ^= 1 << bit
    (copy := path.with_stem(f"{at}-{bit}")).write_bytes(data)
    return copy


def chunk_offset(path, name, number):
    with h5py.File(path) as file:
        return file[name].id.get_chunk_info(number).byte_offset


def test_a_sound_file_is_whole_and_its_checksums_are_as_documented(path):
    done = command("verify", path)
    assert (done.exit_code, done.output) == (0, f"{path}: whole\n")
    data = path.read_bytes()
    assert data[-26:] == b"\nbenchside crc32 %08x\n" % zlib.crc32(data[:-26])
    with h5py.File(path) as file:
        intensity = file["entry/map/segment_0001/intensity"]
        assert intensity.attrs["crc32"] == zlib.crc32(intensity[()])
        assert file["entry/notes/segment_0001/note"].attrs["crc32"] == zlib.crc32(b"enamel\0")


def test_a_flipped_bit_anywhere_is_found(tmp_path):
    path = run_file(tmp_path / "run.h5", map=[scan(100, x=np.arange(30))], notes=[NOTES])
    rng, size = np.random.default_rng(0), path.stat().st_size
    places = [0, 9, size - 27, size - 26, size - 5, size - 1, *rng.integers(size, size=40)]
    verdicts = list(verify(flipped(path, at, rng.integers(8)) for at in places))
    assert [verdict.state for verdict in verdicts] == ["damaged"] * len(places)


def test_damage_is_placed(path):
    data = path.read_bytes()
    cases = {
        chunk_offset(path, "entry/map/segment_0001/intensity", 1) + 500: (
            "intensity: Rows between 201 and 400 of its 600 cannot be read"
        ),
        data.index(b"enamel"): "note: Its values are not those that were written",
        data.index(b"grating"): "as written, but its attributes may not be",
    }
    done = command("verify", *(flipped(path, at) for at in cases))
    assert done.exit_code == 1
    for report, words in zip(done.output.split("DAMAGED")[1:], cases.values(), strict=True):
        assert words in report


def test_a_file_that_was_cut_short_or_edited_is_told(path, tmp_path):
    (tmp_path / "cut.h5").write_bytes(path.read_bytes()[:-5000])
    with h5py.File(path, "r+") as file:
        file["entry/map/segment_0001/x"][3] = 7
        file["entry"].attrs["added"] = "x" * 5000
    cut, edited = verify([tmp_path / "cut.h5", path])
    assert (cut.state, edited.state) == ("damaged", "damaged")
    assert "cut short" in cut.findings[0].message
    assert edited.findings[1].where.endswith("/x")


def test_a_file_on_which_hdf5_hangs_is_damaged_and_the_next_is_checked(path, monkeypatch):
    # A free space of no length, which is what HDF5 then finds, keeps it in a loop.
    monkeypatch.setattr("benchside.recording.verification.HANG_S", 2)
    data = bytearray(path.read_bytes())
    heap = data.index(b"GCOL") + 16
    data[heap : heap + 16] = bytes(16)
    (hanging := path.with_stem("hanging")).write_bytes(data)
    first, second = verify([hanging, flipped(path, data.index(b"enamel"))])
    assert first.state == "damaged"
    assert second.findings[1].where.endswith("/note")


def test_an_old_file_is_checked_as_far_as_it_can_be(tmp_path):
    path = format_1(tmp_path) / MOLAR
    assert checksum_holds(path) is None
    offset = chunk_offset(path, "entry/raman/segment_0001/intensity", 0)
    data = path.read_bytes()
    # In the chunk; in its entry in the list of chunks, the filters and the place; in a header.
    entry = data.index(np.uint64(offset).tobytes(), data.index(b"TREE"))
    places = [offset + 100, entry - 28, entry - 24, data.index(b"OHDR", 2000) + 20]
    verdicts = verify([path, *(flipped(path, at) for at in places)])
    assert [(v.state, v.checked) for v in verdicts] == [
        ("incomplete", "partly"),
        *[("damaged", "partly")] * 4,
    ]


def test_what_is_missing_is_listed_with_its_reason(tmp_path):
    def samples(values, status, reason):
        layout = Layout({"v": Column("float32")}, continuous=True)
        return Segment(layout, Block(v=values), status, reason)

    ended = [samples([1], Status.PAUSED, "Lunch."), samples([1], Status.STOPPED, "Done.")]
    half = scan(x=[0, 1])
    paths = [
        run_file(tmp_path / "a.h5", eye=ended),
        run_file(
            tmp_path / "b.h5",
            eye=[samples([1, np.nan, 3], Status.OUTAGE, "Unplugged.")],
            map=[Segment(half.layout, half.block, Status.STOPPED, "2 of 9 came.")],
        ),
    ]
    done = command("verify", "--json", tmp_path)
    a, b = json.loads(done.output)
    assert (done.exit_code, a["state"], b["state"]) == (3, "whole", "incomplete")
    assert [tuple(finding.values()) for finding in a["findings"] + b["findings"]] == [
        ("note", "eye, segment 1", "paused after row 1: Lunch."),
        ("missing", "eye, segment 1", "outage after row 3: Unplugged."),
        ("missing", "eye, segment 1", "1 of 3 rows were lost, and hold NaN."),
        ("missing", "map, segment 1", "stopped after row 2: 2 of 9 came."),
    ]
    assert command("verify", paths[0]).exit_code == 0


def test_other_files_are_named_and_do_not_stop_the_rest(path, tmp_path):
    (tmp_path / "text.h5").write_text("hello")
    h5py.File(tmp_path / "other.h5", "w").close()
    done = command("verify", tmp_path, tmp_path / "absent.h5")
    assert done.exit_code == 4
    for words in (
        "not an HDF5 file",
        "not a Benchside run",
        "absent.h5: not checked",
        "run.h5: whole",
    ):
        assert words in done.output


@pytest.mark.heavy
def test_a_repacked_copy_keeps_the_checksums_of_its_datasets(path, tmp_path, missing):
    if not shutil.which("h5repack"):
        missing("needs Debian's hdf5-tools")
    subprocess.run(["h5repack", "-f", "NONE", path, tmp_path / "copy.h5"], check=True)
    [verdict] = verify([tmp_path / "copy.h5"])
    [finding] = verdict.findings
    assert "another program" in finding.message
    assert "as written" in finding.message


@pytest.mark.parametrize("name", ["show", "export", "report", "labels", "save-chain", "analyze"])
def test_other_commands_call_a_damaged_file_damaged(path, tmp_path, name):
    out = [] if name == "show" else ["-o", tmp_path / "out"]
    for header in (b"format_version", b"continuous"):
        with pytest.raises(BenchsideError, match="is damaged"):
            command(name, flipped(path, path.read_bytes().index(header)), *out)


def test_a_folder_stands_for_its_subfolders_too(path, tmp_path):
    damaged = flipped(path, 5000)
    for name in ("monday", ".benchside"):
        (tmp_path / name).mkdir()
        shutil.copy(damaged, tmp_path / name / "map.h5")
    damaged.unlink()
    verdicts = json.loads(command("verify", tmp_path, "--json").output)
    assert {v["path"]: v["state"] for v in verdicts} == {
        str(tmp_path / "monday" / "map.h5"): "damaged",
        str(path): "whole",
    }


@pytest.mark.skipif(sys.platform == "win32", reason="HDF5 locks files there in another way.")
def test_a_file_that_a_viewer_has_locked_is_not_called_broken(path):
    import fcntl

    with path.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "open for writing in another program" in command("verify", path).output
