"""`analyze` on an earlier run: new settings, files that have moved, and code that is not ours."""

import json
import shutil

import h5py
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from benchside.cli.main import benchside
from benchside.recording import open_run
from benchside.recording.checksums import append_checksum
from benchside.simulators.hr800 import dentin_map, write_map
from benchside.streams import BenchsideError, Status
from tests.rig import assert_same_runs

SOURCE = '[sources.raman]\ndriver = "hr800"\nfolder = "exports"\n'
CHAIN = '[stages.clusters]\ntype = "apply_chain"\ninput = "raman"\nmodel = "models/chain.h5"\n'


def cli(*arguments, expect=0):
    done = CliRunner().invoke(benchside, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == expect, done.output
    return done.output


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A folder with a map, and its analysis by the template."""
    monkeypatch.chdir(tmp_path)
    (lab := tmp_path / "lab").mkdir()
    write_map(dentin_map(36), lab / "tooth.txt")
    cli("analyze", lab / "tooth.txt", "-o", lab / "first.h5")
    return lab


def with_stage(path, stage):
    """Gives a run another stage in its stored plan, as a stranger's might have."""
    with h5py.File(path, "r+") as file:
        plan = json.loads(file["entry/provenance/plan"][()])
        plan["stages"]["theirs"] = {"input": "raman", **stage}
        file["entry/provenance/plan"][()] = json.dumps(plan)
    append_checksum(path)


def test_new_settings_need_no_source_and_the_recorded_one_is_kept(lab):
    (lab / "new.toml").write_text('[stages.pca]\ntype = "pca"\ninput = "raman"\ncomponents = 2')
    cli("analyze", lab / "first.h5", "-c", lab / "new.toml", "-o", "again.h5")
    with open_run("again.h5") as again, open_run(lab / "first.h5") as first:
        assert again["pca"][0]["scores"].shape == (36, 2)
        assert again.plan.sources == first.plan.sources
        np.testing.assert_array_equal(
            again["raman"][0]["intensity"], first["raman"][0]["intensity"]
        )


def test_a_model_is_found_if_it_moved_with_the_run_and_asked_for_if_not(lab, tmp_path):
    cli("save-chain", lab / "first.h5", "-o", lab / "models" / "chain.h5")
    (lab / "lab.toml").write_text(SOURCE + CHAIN)
    cli("analyze", lab / "tooth.txt", "-c", lab / "lab.toml", "-o", lab / "runs" / "run.h5")
    moved = lab.rename(tmp_path / "archive")
    run = moved / "runs" / "run.h5"
    assert "has moved with the run" in cli("analyze", run, "-o", "moved.h5")
    assert_same_runs(tmp_path / "moved.h5", run)

    shutil.move(moved / "models" / "chain.h5", "elsewhere.h5")
    (moved / "models" / "chain.h5").write_text("another model")
    with pytest.raises(BenchsideError, match=r"chain\.h5, which is no longer there.*--model"):
        cli("analyze", run, "-o", "told.h5")
    cli("analyze", run, "-o", "told.h5", "--model", "elsewhere.h5")
    assert_same_runs(tmp_path / "told.h5", run)


def test_a_model_that_was_never_there_is_not_missed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)).save("a.png")
    cli("analyze", "a.png", "-o", "first.h5")
    cli("analyze", "first.h5", "-o", "again.h5")
    assert_same_runs("again.h5", "first.h5")


def test_a_plug_in_that_is_gone_fails_its_stage_alone(lab):
    with_stage(lab / "first.h5", {"type": "wavelets"})
    said = cli("analyze", lab / "first.h5", "-o", "again.h5", expect=1)
    assert "If it comes from a plug-in, install that." in said
    with open_run("again.h5") as run:
        assert (run["theirs"][0].status, run["clusters"][0].rows) == (Status.FAILED, 36)


@pytest.mark.parametrize("kind", ["function", "benchside:function"])
@pytest.mark.parametrize("carried", [True, False])
def test_code_that_a_run_names_or_carries_is_not_run(lab, tmp_path, kind, carried):
    code = "open('ran', 'w').close()\ndef f(x): return x"
    (tmp_path / "theirs.py").write_text(code)
    pinned = {"pinned": {"file": "theirs.py", "name": "f", "code": code, "paths": {}}}
    settings = {"function": "theirs.py:f", **(pinned if carried else {})}
    with_stage(lab / "first.h5", {"type": kind, "settings": settings})
    with pytest.raises(BenchsideError, match="is never run"):
        cli("analyze", lab / "first.h5", "-o", "again.h5")
    (lab / "mine.toml").write_text(SOURCE)
    cli("analyze", lab / "first.h5", "-o", "again.h5", "-c", lab / "mine.toml")
    assert not (tmp_path / "ran").exists()
