"""Disks that fail and journals that are damaged, with no sockets."""

import errno
import json
import os
import shutil
from pathlib import Path
from unittest import mock

import pytest

from benchside.hub.protocol import Refused
from benchside.hub.syncing import Syncer
from benchside.journal import records
from benchside.journal.index import StreamIndex
from benchside.streams import Close, Event, Open, Status
from tests.hub.bench import MAP, SAMPLES, Bench, failing_disk


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path / "runs")
    bench.new_run("tooth")
    bench.ask("sealed", run=1, file="")
    bench.hub.runs.retire(at_once=True)
    bench.write(1, Open(SAMPLES), [1])
    return bench


def alarm(bench):
    return bench.ask("status")["alarm"]


def told(run, stream="events"):
    return " ".join(event.message for event in StreamIndex(run.journal.path(stream)).events)


def test_a_disk_that_takes_nothing_raises_the_alarm_and_its_events_are_stored_later(bench):
    with failing_disk(code=errno.EROFS):
        assert "cannot be written" in bench.write(3, [2])["hold"]
        bench.pass_time(1)
        assert "EROFS" in alarm(bench)
    bench.pass_time(1)
    assert not alarm(bench)
    assert bench.write(3, [2]) == {"acknowledged": 3}
    assert bench.stored() == [[([1, 2], None)]]
    assert "EROFS" in told(bench.hub.runs.live)


def test_a_failed_fsync_raises_the_alarm_even_if_the_next_succeeds(bench):
    with mock.patch.object(os, "fsync", side_effect=OSError(errno.EIO, "EIO")):
        Syncer(bench.hub).sync()
    Syncer(bench.hub).sync()
    bench.pass_time(1)
    assert "EIO" in alarm(bench)
    bench.pass_time(1)
    assert not alarm(bench)


def test_a_stop_does_not_wait_for_a_disk_that_is_full(bench):
    with failing_disk():
        assert not bench.ask("supervise", processes={}, stop=True)["sealable"]


def test_a_stop_gives_the_recorder_one_more_try(bench):
    bench.new_run()
    for _ in range(2):
        bench.ask("not_sealed", run=2, reason="No space left on device.")
    assert told(bench.hub.runs.live).count("No space") == 1
    assert bench.ask("supervise", processes={}, stop=True)["sealable"]
    bench.ask("sealed", run=3, file="")
    assert bench.ask("supervise", processes={}, stop=True)["sealable"]
    bench.ask("not_sealed", run=2, reason="No space left on device.")
    assert not bench.ask("supervise", processes={}, stop=True)["sealable"]


def test_nothing_is_written_where_the_folder_was_not_even_to_another_daemons(bench, tmp_path):
    folder = (tmp_path / "runs").rename(tmp_path / "away")
    with pytest.raises(Refused, match="is gone"):
        bench.new_run()
    assert not (tmp_path / "runs").exists()
    shutil.copytree(folder, tmp_path / "runs")
    (tmp_path / "runs/.benchside/session").write_text("2")

    def contents():
        return {p: p.read_bytes() for p in (tmp_path / "runs").rglob("*") if p.is_file()}

    before = contents()
    for _ in range(2):
        bench.pass_time(100)
        assert bench.write(3, [2])["hold"] == "the recording folder is gone"
        bench.ask("event", level="warning", kind="restart", message="Meanwhile.")
    assert contents() == before
    shutil.rmtree(tmp_path / "runs")
    folder.rename(tmp_path / "runs")
    bench.pass_time(1)
    bench.write(3, [2])
    assert bench.stored() == [[([1], Status.CONTINUED)], [([2], None)]]
    assert bench.hub.runs.live.info.name == "tooth"


def test_a_journal_that_somebody_deletes_is_marked_as_lost_and_recording_goes_on(bench):
    shutil.rmtree(bench.hub.runs.folders.journals)
    assert "hold" in bench.write(3, [2])
    bench.pass_time(1)
    bench.write(3, [2])
    assert bench.stored() == [[], [([2], None)]]
    assert "rows are missing" in told(bench.hub.runs.live, "probe")


def test_a_script_that_outlives_a_power_cut_leaves_no_unmarked_hole_in_its_map(bench):
    bench.write(1, Open(MAP), [1], stream="scan")
    log = bench.hub.runs.live.logs["scan"]
    safe = log.size
    bench.write(3, [2], stream="scan")
    os.truncate(log.path, safe)
    bench.restart(whole_daemon=True)
    bench.write(4, [3], Close(), stream="scan")
    assert bench.stored("scan") == [[([1], Status.OUTAGE)], [([3], Status.COMPLETE)]]


def test_a_hub_that_finds_damage_cuts_nothing_and_keeps_the_runs_name(bench):
    path = bench.hub.runs.live.logs["probe"].path
    length_at = path.stat().st_size + 19
    bench.write(3, [2], [3])
    data = bytearray(path.read_bytes())
    data[length_at] ^= 1
    path.write_bytes(data)
    bench.restart()
    assert bench.stored() == [[([1], Status.DAMAGED), ([3], Status.DAMAGED)], []]
    assert bench.hub.runs.live.info.name == "tooth"


def test_a_reader_is_not_sent_the_middle_of_a_record_after_a_repair(bench):
    bench.restart(whole_daemon=True)
    assert bench.ask("read", stream="probe", run=2, offset=7)["missed"]


def test_a_stored_setting_that_is_not_valid_is_left_out_and_named(bench):
    path = bench.hub.runs.live.journal.folder / "run.json"
    stored = json.loads(path.read_bytes())
    del stored["crc32"]
    stored["plan"]["recording"] |= {"max_hours": -1, "max_size_mb": 7}
    stored["plan"]["sources"]["odd"] = {}
    path.write_text(json.dumps(stored))
    bench.restart(whole_daemon=True)
    run = bench.hub.runs.all[2]
    assert (run.info.id, run.info.name) == (stored["id"], "tooth")
    assert (run.plan.recording.max_size_mb, list(run.plan.sources)) == (7, ["files"])
    assert "plan.recording.max_hours, plan.sources.odd" in told(run)
    assert list(bench.hub.runs.folders.damaged.rglob("run.json"))


def test_with_no_description_left_no_stream_is_taken_for_a_result(tmp_path):
    bench = Bench(tmp_path)
    bench.write(1, Open(MAP), [1], stream="pca")
    for path in bench.hub.runs.live.journal.folder.glob("*.json"):
        path.write_text("{")
    bench.plan = Bench(tmp_path / "other", stages=["pca"]).plan.model_copy(
        update={"recording": bench.plan.recording}
    )
    bench.restart(whole_daemon=True)
    assert bench.states() == ["ready", "recording"]
    assert bench.stored("pca")[0] == [([1], Status.ABANDONED)]


def test_the_warnings_of_a_run_with_no_rows_reach_the_next_file_across_a_stop(tmp_path):
    bench = Bench(tmp_path)
    bench.write(1, Event(5, "error", "refused", "a.txt is cut short."), stream="files")
    bench.ask("supervise", processes={}, stop=True)
    bench.ask("sealed", run=1, file="")
    bench.hub.runs.retire(at_once=True)
    bench.restart(whole_daemon=True)
    for sequence in (1, 2):
        bench.write(sequence, [1])
        bench.new_run()
    assert [told(run) for run in bench.hub.runs.all.values()] == [
        "files: a.txt is cut short.",
        "",
        "",
    ]


def test_the_floor_counts_the_write_that_is_coming(tmp_path, monkeypatch):
    bench = Bench(tmp_path, min_free_mb=0)
    bench.free = 10 * 10**6
    monkeypatch.setattr(shutil, "disk_usage", lambda _: bench)
    for _ in range(3):
        bench.pass_time(1)
        assert bench.write(1, Open(SAMPLES), [1] * 10**6)["hold"] == "the disk is full"
    assert len(bench.ask("status")["events"]) == 1


def test_nobody_is_blamed_for_the_time_in_which_the_hub_was_stalled(bench):
    bench.time_ns += 100 * 10**9
    bench.hub.tick(due_after_s=1)
    assert bench.stored() == [[([1], None)]]


def test_a_script_keeps_its_stream_if_the_hub_dies_just_after_reopening_it(bench):
    bench.new_run()
    bench.ask("write", records.encode(Open(SAMPLES)), stream="probe", writer=7)
    bench.restart()
    assert bench.write(3, [2]) == {"acknowledged": 3}


def test_a_journal_that_cannot_be_renamed_yet_is_no_fault(bench):
    bench.new_run()
    bench.ask("sealed", run=2, file="x")
    size = bench.hub.runs.folders.ledger.stat().st_size
    with mock.patch.object(Path, "rename", side_effect=PermissionError):
        bench.pass_time(61)
    assert not alarm(bench)
    bench.pass_time(1)
    assert 2 not in bench.hub.runs.all
    assert bench.hub.runs.folders.ledger.stat().st_size == size


def test_a_pause_is_not_taken_for_a_loss_by_the_next_hub(bench):
    bench.ask("pause", paused=True)
    bench.write(3, [2], [3])
    bench.restart()
    bench.write(5, [4])
    bench.ask("pause", paused=False)
    bench.restart()
    bench.write(6, [5])
    assert bench.stored() == [[([1], Status.PAUSED), ([5], None)]]
    assert not told(bench.hub.runs.live, "probe")


def test_a_power_cut_that_takes_one_runs_end_and_spares_the_next_is_marked(bench):
    bench.write(1, Open(MAP), [1], stream="files")
    first = bench.hub.runs.live
    safe = first.logs["files"].size
    bench.write(3, [2], Close(), stream="files", remember={"a": 1})
    bench.new_run()
    bench.write(5, Open(MAP), [7], stream="files")
    bench.write(3, [2])
    os.truncate(first.logs["files"].path, safe)
    os.truncate(first.logs["probe"].path, 0)
    bench.restart(whole_daemon=True)
    assert bench.stored("files") == [[([1], Status.ABANDONED)], [([7], None)], []]
    assert not bench.ask("lease", stream="files", writer=8, supervised=True)["ledger"]
    assert "was lost" in told(bench.hub.runs.all[2], "probe")
