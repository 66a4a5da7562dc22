"""Which files a batch takes, what it calls their results, and when one counts as done."""

import os

import h5py
import pytest

from benchside.cli.batch import summary
from benchside.cli.batch.identity import recipe_of
from benchside.cli.batch.planning import Planner
from benchside.cli.batch.work import do
from benchside.service.configuration import make_plan


@pytest.fixture
def planned(tmp_path, monkeypatch):
    """Makes empty `files`, and gives each job's name with that of its result."""
    monkeypatch.chdir(tmp_path)

    def planned(files, inputs, out, config=None):
        for path in (tmp_path / name for name in files):
            path.parent.mkdir(parents=True, exist_ok=True)
            summary.begin(path.parent) if path.name == summary.NAME else path.touch()
        jobs = Planner([tmp_path / name for name in inputs], tmp_path / out, config, None).jobs()
        return {job.name: job.result.relative_to(tmp_path / out).as_posix() for job in jobs}

    return planned


def test_no_two_inputs_share_a_result(planned):
    files = ["a/map.txt", "b/map.txt", "b/Map.wdf", "b/map.h5", "b/map.2.txt"]
    assert planned(files, files, "out") == {
        "a/map.txt": "a/map.h5",
        "b/map.txt": "b/map.txt.h5",
        "b/Map.wdf": "b/Map.wdf.h5",
        "b/map.h5": "b/map.h5",
        "b/map.2.txt": "b/map.2.h5",
    }


@pytest.mark.parametrize(
    ("inputs", "out", "taken"),
    [
        (["in"], "in/new", ["a.txt", "run.h5"]),
        (["in/a.txt", "in/new"], "in/new", ["a.txt"]),
        (["in/a.txt", "in/new/a.h5"], "in/new", ["a.txt"]),
        (["in"], "in", ["a.txt", "new/a.png"]),
        (["in/old"], "in/new", ["a.h5"]),
        (["in/old"], "in", ["a.h5"]),
    ],
)
def test_results_become_inputs_only_when_asked_for(planned, inputs, out, taken):
    files = ["a.txt", ".hidden/b.txt", "run.h5", "run.h5.partial", "old/a.h5", "old/summary.csv"]
    files += ["new/a.h5", "new/a.png", "new/summary.csv"]
    assert list(planned([f"in/{name}" for name in files], inputs, out)) == taken


def test_the_points_of_a_map_stay_together(planned, tmp_path):
    config = tmp_path / "points.toml"
    config.write_text('[sources.raman]\ndriver = "hr800"\nfolder = "x"\nmode = "points"')
    files = ["in/tooth_1.txt", "in/tooth_2.txt", "in/bone_1.txt"]
    assert planned(files, ["in"], "out", config) == {"bone.txt": "bone.h5", "tooth.txt": "tooth.h5"}


def test_among_several_instruments_a_model_goes_to_its_own(planned, tmp_path):
    planned(["in/a.png", "in/b.txt"], ["in"], "out")
    with h5py.File(chain := tmp_path / "in" / "chain.h5", "w") as file:
        file.attrs["format"] = "benchside chain"
    image, spectra = Planner([tmp_path / "in"], tmp_path / "out", None, chain).jobs()
    assert [stage.settings["model"] for stage in spectra.plan.stages.values()] == [str(chain)]
    assert image.plan.stages["prediction"].settings["model"] != str(chain)


def test_a_recipe_follows_the_content_of_named_files_and_not_their_place(tmp_path):
    def recipe(folder, code="def f(x): ...", reference="1"):
        (tmp_path / folder / "references").mkdir(parents=True)
        (tmp_path / folder / "references" / "quartz.txt").write_text(reference)
        (tmp_path / folder / "mine.py").write_text(code)
        stages = {
            "mine": {"type": "function", "input": "raman", "function": "mine.py"},
            "match": {"type": "match", "input": "raman", "references": "references"},
        }
        tables = {"sources": {"raman": {"driver": "hr800", "folder": "."}}, "stages": stages}
        return recipe_of(make_plan(tables, tmp_path / folder), "raman")

    first = recipe("first")
    assert recipe("moved") == first
    assert recipe("edited", code="def f(y): ...") != first
    assert recipe("measured", reference="2") != first


def test_a_worker_that_does_not_share_the_folder_or_the_model_stops_the_batch(planned, tmp_path):
    planned(["in/a.png", "model.h5"], ["in"], "out")
    [job] = Planner([tmp_path / "in"], tmp_path / "out", None, None).jobs()
    unseen = do(job, tmp_path / "out" / "hidden" / "scratch", print)
    assert (unseen.is_fatal, "cannot see" in unseen.remarks) == (True, True)
    (tmp_path / "model.h5").unlink()
    other = do(job, tmp_path, print)
    assert (other.is_fatal, "another version" in other.remarks) == (True, True)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such files")
def test_a_pipe_and_a_dead_link_are_refused_unread(planned, tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    (tmp_path / "link.txt").symlink_to("nowhere")
    jobs = Planner([tmp_path], tmp_path / "out", None, None).jobs()
    assert [do(job, tmp_path, print).remarks for job in jobs] == [
        "link.txt: No such file or directory.",
        "pipe.csv is not a regular file.",
    ]
