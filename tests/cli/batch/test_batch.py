"""`analyze --each` on this machine, as a user would type it."""

import csv
import os
import shutil
import subprocess

import psutil
import pytest

from benchside.recording import open_run
from benchside.simulators.hr800 import dentin_map, write_map
from tests.cli.batch.batches import GATED, contents, names, summary, write_spectra
from tests.rig import COMMAND, assert_same_runs, interrupt, start_apart, wait_for


def test_an_archive_of_mixed_instruments_with_the_results_inside(rig, shared_data):
    archive = rig.folder / "archive"
    for folder, points in (("monday", 12), ("tuesday", 20)):
        (archive / folder).mkdir(parents=True)
        write_map(dentin_map(points), archive / folder / "tooth.txt")
    shutil.copy(shared_data / "histology/formats/colon_ihc.png", archive / "monday" / "tooth.png")
    with (shared_data / "eye/omlab/binocular_steps.csv").open() as file:
        (archive / "eye.csv").write_text("".join(file.readlines()[:3001]))
    (archive / "=1+1.txt").write_text("no spectrum")
    (archive / "notes.docx").touch()

    said = rig.cli("analyze", "--each", "archive", "-o", "archive/results", expect=1)
    rows = summary(out := archive / "results")
    assert {name: (row["result"], row["rows"]) for name, row in rows.items()} == {
        "'=1+1.txt": ("", ""),
        "eye.csv": ("eye.h5", "3000"),
        "monday/tooth.png": ("monday/tooth.png.h5", "1"),
        "monday/tooth.txt": ("monday/tooth.txt.h5", "12"),
        "tuesday/tooth.txt": ("tuesday/tooth.h5", "20"),
    }
    assert rows["'=1+1.txt"]["status"] == "refused"
    assert "trials accepted" in rows["eye.csv"]["finding"]
    assert "clusters" in rows["tuesday/tooth.txt"]["finding"]
    for text in ("5 of 5 files", "no driver reads them: 1 .docx", "is not a number"):
        assert text in said
    rig.cli("analyze", "archive/tuesday/tooth.txt", "-o", "alone.h5")
    assert_same_runs(out / "tuesday" / "tooth.h5", rig.folder / "alone.h5")

    before = contents(out)
    assert "Done before: 4" in rig.cli("analyze", "--each", "archive", "-o", out, expect=1)
    assert contents(out) == before


def test_changed_data_settings_or_code_never_pass_as_done_and_nothing_is_overwritten(rig):
    def results():
        rig.cli("analyze", "--each", "in", "-o", "out", "-c", rig.config, "-j", 1)
        return [row["result"] for row in summary(rig.folder / "out").values()]

    first, _ = write_spectra(rig, [1, 2])
    assert results() == ["1.h5", "2.h5"]
    original = contents(rig.folder / "out", "*.h5")

    stamp = first.stat()
    first.write_text(first.read_text().replace("\t1\n", "\t7\n"))
    os.utime(first, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    rig.config.write_text(f"# A remark changes nothing.\n{GATED}")
    assert results() == ["1.v2.h5", "2.h5"]
    rig.config.write_text(f"{GATED}gain = 10\n")
    assert results() == ["1.v3.h5", "2.v2.h5"]
    with open_run(rig.folder / "out" / "1.v3.h5") as run:
        assert run["level"][0]["level"].tolist() == [70]
    assert original.items() < contents(rig.folder / "out").items()


def test_a_file_that_kills_its_worker_is_one_row_and_failures_are_tried_again(rig):
    write_spectra(rig, [1, 13, 2, 404])
    command = ("analyze", "--each", "in", "-o", "out", "-c", rig.config)
    rig.cli(*command, expect=1)
    rows = summary(rig.folder / "out")
    assert [row["status"] for row in rows.values()] == ["ok", "ok", "failed", "failed"]
    assert "exited with code 70, twice" in rows["13.txt"]["remarks"]
    assert "level: level.py, line 12: FileNotFoundError" in rows["404.txt"]["remarks"]
    assert names(rig.folder / "out") == ["1.h5", "2.h5", "404.h5", "summary.csv"]

    (rig.folder / "in" / "13.txt").unlink()
    rig.cli(*command, "-j", 1, expect=1)
    assert summary(rig.folder / "out")["404.txt"] == rows["404.txt"]
    (rig.folder / "share").touch()
    rig.cli(*command, "-j", 1)
    assert summary(rig.folder / "out")["404.txt"]["result"] == "404.v2.h5"


@pytest.mark.parametrize("stop", [interrupt, subprocess.Popen.kill], ids=["ctrl-c", "kill"])
def test_it_resumes_where_it_stopped_and_leaves_no_litter(rig, stop):
    write_spectra(rig, [1, 2, 99, 100])
    out, command = rig.folder / "out", ["analyze", "--each", "in", "-o", "out", "-c", rig.config]
    with start_apart(
        [*COMMAND, *command, "-j", "1"], cwd=rig.folder, stderr=subprocess.PIPE, text=True
    ) as batch:
        try:
            wait_for(lambda: list(rig.folder.glob("waiting-*")) and (out / "2.h5").exists())
            workers = psutil.Process(batch.pid).children(recursive=True)
            if stop is interrupt:
                assert "Another batch" in rig.cli(*command, expect=1)
            stop(batch)
            said = batch.communicate(timeout=60)[1]  # Which waits for the workers' end too.
        finally:
            batch.kill()
    assert workers
    if stop is interrupt:
        assert "Stopped at 2 of 4" in said
        assert names(out) == ["1.h5", "2.h5", "summary.csv"]
    before = contents(out, "?.h5")

    (rig.folder / "go").touch()
    assert "4 ok. Done before: 2." in rig.cli(*command, "-j", 1)
    assert names(out) == ["1.h5", "100.h5", "2.h5", "99.h5", "summary.csv"]
    assert contents(out, "?.h5") == before


def test_earlier_runs_get_new_settings_but_their_own_code_is_not_run(rig):
    write_spectra(rig, [1, 2])
    rig.cli("analyze", "--each", "in", "-o", "runs", "-c", rig.config, "-j", 1)
    (rig.folder / "runs" / "cut.h5").write_bytes((rig.folder / "runs/1.h5").read_bytes()[:999])
    rig.cli("analyze", "--each", "runs", "-o", "out", "-j", 1, expect=1)
    remarks = [row["remarks"] for row in summary(rig.folder / "out").values()]
    assert ["is never run" in text for text in remarks] == [True, True, False]
    assert "not all of one" in remarks[2]

    rig.config.write_text(GATED[GATED.index("[stages") :] + "gain = 3")
    rig.cli("analyze", "--each", "runs", "-o", "out", "-c", rig.config, "-j", 1, expect=1)
    with open_run(rig.folder / "out" / "2.h5") as run:
        assert run["level"][0]["level"].tolist() == [6]


def test_somebodys_own_summary_is_not_overwritten(rig):
    write_spectra(rig, [1])
    with (rig.folder / "in" / "summary.csv").open("w") as file:
        csv.writer(file).writerow(["my", "own"])
    assert "never overwritten" in rig.cli("analyze", "--each", "in", "-o", "in", expect=1)
