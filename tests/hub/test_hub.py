import contextlib
import shutil

import numpy as np
import pytest

from benchside.hub.protocol import Refused
from benchside.journal.run import DESCRIPTION, SPARE, Journal
from benchside.streams import Block, Close, End, Open, Status
from tests.hub.bench import MAP, SAMPLES, Bench, failing_disk


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_samples_are_split_between_runs_but_a_map_finishes_where_it_began(bench):
    bench.write(1, Open(SAMPLES), [1])
    bench.write(1, Open(MAP), [1], stream="files")
    bench.new_run()
    assert bench.states() == ["finishing", "recording"]
    bench.write(3, [2])
    bench.write(3, [2], Close(), stream="files")
    assert bench.stored() == [[([1], Status.CONTINUED)], [([2], None)]]
    assert bench.stored("files") == [[([1, 2], Status.COMPLETE)], []]
    assert bench.states() == ["ready", "recording"]


def test_a_run_is_ready_only_when_its_stages_have_ended(tmp_path):
    bench = Bench(tmp_path, stages=["pca"], run_per="files")
    bench.write(1, Open(MAP), [1], Close(), stream="files")
    assert bench.states() == ["finishing", "recording"]
    bench.write(1, End(), stream="pca", run=1)
    assert bench.states() == ["ready", "recording"]
    bench.restart(whole_daemon=True)
    assert bench.states() == ["recovering", "ready", "recording"]


def test_a_replacement_resumes_the_map_and_outranks_its_predecessor(bench):
    bench.write(1, Open(MAP), [1, 2], stream="files", writer=1)
    bench.restart(whole_daemon=True)
    assert bench.ask("lease", stream="files", writer=2, supervised=True)["rows"] == 2
    with pytest.raises(Refused, match="replaced"):
        bench.write(3, [3], stream="files", writer=1)
    bench.write(1, [3], Close(), stream="files", writer=2)
    assert bench.stored("files") == [[([1, 2, 3], Status.COMPLETE)], []]


def test_a_second_writer_is_refused_until_the_first_has_vanished(bench):
    bench.write(1, Open(SAMPLES), [1])
    bench.restart()
    with pytest.raises(Refused, match="has a writer already"):
        bench.write(1, Open(SAMPLES), writer=8)
    bench.pass_time(11)
    bench.write(1, Open(SAMPLES), [2], writer=8)
    assert bench.stored() == [[([1], Status.ABANDONED), ([2], None)]]


@pytest.mark.parametrize("stream", ["files", "Files", "marks", "events", "../x", ""])
def test_a_script_cannot_take_a_name_that_is_not_free(bench, stream):
    with pytest.raises(Exception, match=r"Choose another name|only in case|cannot name"):
        bench.ask("lease", stream=stream, writer=1)


def test_rows_that_do_not_fit_their_layout_never_reach_the_journal(bench):
    bench.write(1, Open(SAMPLES))
    with pytest.raises(Refused, match="does not fit"):
        bench.write(2, Block(n=np.zeros(3, np.int8)))
    assert bench.stored() == [[([], None)]]


def test_the_ledger_and_the_check_for_repeats_outlive_the_journals(tmp_path):
    bench = Bench(tmp_path, run_per="files")
    for sequence, version in ((1, "old"), (4, "new")):
        bench.write(sequence, Open(MAP), [1], Close(), stream="files", remember={"a": version})
    for run in (2, 1):
        bench.ask("sealed", run=run, file="")
        bench.pass_time(59)
        assert run in bench.hub.runs.all
        bench.pass_time(2)
        assert run not in bench.hub.runs.all
        bench.restart()
        assert bench.ask("lease", stream="files", writer=7, supervised=True)["ledger"] == {
            "a": "new"
        }
    bench.write(4, Open(MAP), [1], Close(), stream="files")
    assert bench.stored("files") == [[]]


def test_a_reader_behind_a_deleted_journal_is_told(bench):
    bench.write(1, [1])
    bench.new_run()
    bench.ask("sealed", run=1, file="")
    bench.pass_time(61)
    assert bench.ask("read", stream="probe", run=1, offset=0) == {
        "run": 2,
        "offset": 0,
        "missed": True,
    }
    assert bench.ask("read", stream="probe", run=2, offset=0) is None


def test_limits_end_a_run_but_age_spares_a_named_or_empty_one(tmp_path):
    bench = Bench(tmp_path, max_hours=1, max_size_mb=0.01)

    def runs_after_two_hours():
        bench.pass_time(1)
        bench.pass_time(7200)
        return len(bench.states())

    assert runs_after_two_hours() == 1
    bench.write(1, [1])
    assert runs_after_two_hours() == 2
    bench.new_run("tooth")
    bench.write(2, [2])
    assert runs_after_two_hours() == 3
    bench.write(3, [3] * 2000)
    assert runs_after_two_hours() == 4
    assert bench.hub.runs.live.info.name == "tooth"


def test_repeated_requests_act_once(bench):
    for _ in range(2):
        bench.new_run("a", request=5)
        bench.ask("mark", label="flash", writer=3, sequence=1)
        bench.restart()
    assert len(bench.states()) == 2
    assert bench.hub.runs.live.logs["marks"].rows == 1


def test_a_pause_holds_files_and_counts_the_live_rows_passed_over(bench):
    bench.write(1, [1])
    bench.ask("pause", paused=True)
    bench.restart()
    assert bench.write(2, [2, 3]) == {"acknowledged": 2}
    assert bench.write(1, Open(MAP), stream="files")["hold"] == "recording is paused"
    bench.ask("pause", paused=False)
    bench.write(3, [4])
    assert bench.stored() == [[([1], Status.PAUSED), ([4], None)]]
    assert "without 2 rows of probe" in bench.ask("status")["events"][-1]["message"]


def test_at_the_floor_the_run_ends_and_nothing_is_acknowledged_until_there_is_room(
    bench, monkeypatch
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: bench)
    bench.free = 10**10
    bench.write(1, [1] * 1000)
    bench.free = 500 * 10**6 + 4000  # Above the floor, but not by enough to seal.
    bench.pass_time(1)
    assert "held up" in bench.ask("status")["alarm"]
    assert bench.states() == ["ready", "recording"]
    assert bench.write(2, [2]) == {"acknowledged": 1, "hold": "the disk is full"}
    bench.free = 10**10
    bench.pass_time(1)
    assert bench.write(2, [2]) == {"acknowledged": 2}
    assert not bench.ask("status")["alarm"]


def test_a_journal_is_recovered_despite_damage_and_the_loss_of_its_description(bench):
    for n in (1, 2, 3):
        bench.write(n, [n * 0x0101010101010101])
    journal = bench.hub.runs.live.journal
    data = journal.path("probe").read_bytes()
    journal.path("probe").write_bytes(data.replace(b"\2" * 8, b"\7" * 8))
    shutil.move(journal.folder / "run.json", journal.folder / "gone")
    bench.restart(whole_daemon=True)
    assert [status for _, status in bench.stored()[0]] == [Status.DAMAGED, Status.DAMAGED]
    assert "were damaged" in bench.ask("status")["events"][0]["message"]
    assert list(bench.hub.runs.folders.damaged.rglob("*.log"))


def test_lag_is_the_age_of_the_oldest_input_that_a_stage_has_not_dealt_with(tmp_path):
    bench, sizes = Bench(tmp_path, stages=["pca"]), []
    for second in range(1, 101):
        bench.write(second, [second], stream="files")
        sizes.append(bench.hub.runs.live.logs["files"].size)
        bench.pass_time(1)
        bench.ask("size", run=1, stage="pca", stream="files", beyond=sizes[second // 2 - 1])
    assert bench.ask("status")["stages"]["pca"]["lag_s"] == 49


@pytest.mark.parametrize("writes_left", range(8))
def test_a_change_of_run_that_a_full_disk_cut_short_is_completed(bench, writes_left):
    bench.write(1, [1])
    with failing_disk(writes_left):
        with contextlib.suppress(Refused):
            bench.new_run(request=5)
        bench.ask("event", level="warning", kind="restart", message="It must not be refused.")
    bench.pass_time(1)
    bench.new_run(request=5)
    bench.write(2, [2])
    assert bench.states() == ["ready", "recording"]
    assert bench.stored() == [[([1], Status.CONTINUED)], [([2], None)]]
    first = bench.hub.runs.all[1].journal
    assert Journal.load(first.folder).info == first.info


def test_a_stop_does_not_wait_for_a_map_that_its_source_left_open(bench):
    bench.write(1, Open(MAP), [1], stream="files")
    assert bench.ask("supervise", processes={}, stop=False)["sealable"]
    stopping = bench.ask("supervise", processes={}, stop=True)
    assert stopping == {"states": ["finishing"], "sealable": False}


@pytest.mark.parametrize("lost", [[DESCRIPTION], [DESCRIPTION, SPARE]])
def test_what_is_left_of_a_sealed_runs_journal_is_not_sealed_again(bench, lost):
    bench.write(1, Open(MAP), [1], Close(), stream="files", remember={"map.txt": 1})
    bench.new_run()
    bench.ask("sealed", run=1, file="map.h5")
    for name in lost:
        (bench.hub.runs.folders.journal(1) / name).unlink()
    bench.restart(whole_daemon=True)
    assert list(bench.hub.runs.all) == [2, 3]
    assert bench.hub.runs.ledger.memos["files"] == {"map.txt": 1}
