"""What a later release stored gives its data, and a plain word on what this one cannot do."""

import json

import h5py
import numpy as np
import pytest

from benchside.hub.loading import load_run
from benchside.hub.protocol import Address
from benchside.journal.folders import Folders
from benchside.journal.log import LogOutlet
from benchside.journal.plan import Plan, RecordingSettings
from benchside.journal.run import DESCRIPTION, RunInfo, stream_path
from benchside.recording import open_run
from benchside.recording.checksums import append_checksum
from benchside.streams import Status
from tests.recording.making import command, run_file, scan

MAP = scan(x=np.arange(12.0))


def later(plan):
    plan["cloud"] = {"bucket": "lab"}
    plan["recording"]["compression"] = "zstd"
    plan["sources"]["map"] = {"type": "later_driver", "settings": {"gain": 2}, "restart": "never"}
    plan["stages"]["pca"] = {"type": "pca", "input": "map", "settings": {"whiten": True}}
    return plan


@pytest.fixture
def path(tmp_path):
    path = run_file(tmp_path / "later.h5", map=[MAP], pca=[])
    with h5py.File(path, "r+") as file:
        file["entry"].create_group("pca")
        stored = file["entry/provenance/plan"]
        stored[()] = json.dumps(later(json.loads(stored[()])))
    append_checksum(path)
    return path


def test_a_run_gives_its_data_and_the_settings_that_are_known(path):
    with open_run(path) as run:
        assert run.plan.sources["map"].settings == {"gain": 2}
        assert (run.sources[0], list(run.plan.stages)) == ("map", ["pca"])
        np.testing.assert_array_equal(run["map"][0]["intensity"], MAP["intensity"])
    for name in ("show", "verify", "export"):
        assert command(name, path).exit_code == 0


def test_analyzing_it_again_names_the_setting_that_is_not_known(path, tmp_path):
    assert command("analyze", path, "-o", tmp_path / "again.h5").exit_code == 1
    with open_run(tmp_path / "again.h5") as run:
        [result] = run["pca"]
        assert (run["map"][0].rows, result.status) == (12, Status.FAILED)
        assert result.reason.startswith('The stage "pca", as it is installed here, has no setting')
        assert '"whiten"' in result.reason


def test_a_journal_keeps_its_rows_and_says_what_was_left_out(tmp_path):
    plan = Plan(recording=RecordingSettings(folder=tmp_path))
    (folder := Folders(tmp_path).journal(1)).mkdir(parents=True)
    info = RunInfo(number=1, plan=plan, name="tooth", started_ns=1).model_dump(mode="json")
    (folder / DESCRIPTION).write_text(json.dumps(info | {"plan": later(info["plan"])}))
    out = LogOutlet(stream_path(folder, "map"), source=True)
    out.open(MAP.layout)
    out.push(MAP.block)
    run, [(_, event)] = load_run(folder, plan, session=2, is_damaged=False)
    assert (run.info.name, run.sources["map"].rows) == ("tooth", 12)
    assert "plan.cloud" in event.message


def test_a_daemon_is_found_although_its_address_says_more(tmp_path):
    (path := tmp_path / "hub.json").write_text('{"port": 1, "secret": "s", "anchor_ns": 2, "a": 3}')
    assert Address.load(path) == Address(1, "s", 2)
