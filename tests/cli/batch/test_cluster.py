"""`analyze --each --scheduler`, with a real scheduler and two workers on loopback."""

import contextlib
import importlib.util
import json
import subprocess
import sys

import psutil
import pytest

from benchside.recording import open_run
from benchside.simulators.hr800 import dentin_map, write_map
from tests.cli.batch.batches import GATED, names, summary, write_spectra
from tests.rig import COMMAND, assert_same_runs, wait_for

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PCA = '[stages.pca]\ntype = "pca"\ninput = "raman"\n'


@pytest.fixture
def cluster(tmp_path_factory, missing):
    """The scheduler's address and the workers: one with a nanny, as is usual, and one without."""
    if not importlib.util.find_spec("distributed"):
        missing("needs the extra dask")
    folder = tmp_path_factory.mktemp("cluster")
    file, started = folder / "scheduler.json", []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", file, *LOOPBACK]
        with (folder / "log").open("a") as log:
            started.append(psutil.Popen(command, cwd=folder, stdout=log, stderr=log))

    def address():
        with contextlib.suppress(OSError, ValueError):
            return json.loads(file.read_text())["address"]

    try:
        start("scheduler", "--port", "0")
        for nanny in ("--nanny", "--no-nanny"):
            start("worker", nanny, "--nthreads", "1", "--local-directory", folder)
        wait_for(lambda: (folder / "log").read_text().count("Registered to") == 2)
        yield wait_for(address), started[1:]
    finally:
        for process in started:
            with contextlib.suppress(psutil.NoSuchProcess):
                for member in (*process.children(recursive=True), process):
                    member.kill()
            process.wait()


@pytest.mark.heavy
def test_a_cluster_gives_the_same_files_as_a_local_batch_also_when_a_worker_is_killed(rig, cluster):
    address, workers = cluster
    write_spectra(rig, [13, 99])
    rig.config.write_text(GATED + PCA)
    for points in range(10, 18):
        write_map(dentin_map(points), rig.folder / "in" / f"map{points}.txt")
    command = ["analyze", "--each", "in", "-c", str(rig.config), "-o"]
    (rig.folder / "go").touch()
    rig.cli(*command, "local", expect=1)
    rig.cli(*command, "whole", "--scheduler", address, expect=1)

    for path in (rig.folder / "go", *rig.folder.glob("waiting-*")):
        path.unlink()
    killed = [*COMMAND, *command, "killed", "--scheduler", address]
    with subprocess.Popen(killed, cwd=rig.folder) as batch:
        try:
            [waiting] = wait_for(lambda: list(rig.folder.glob("waiting-*")))
            at_work = psutil.Process(int(waiting.name.removeprefix("waiting-")))
            [victim] = [worker for worker in workers if worker in at_work.parents()]
            for process in [p for p in at_work.parents() if victim in (p, *p.parents())][::-1]:
                process.kill()
            wait_for(lambda: len(list(rig.folder.glob("waiting-*"))) == 2)  # The other has it now.
            (rig.folder / "go").touch()
            assert batch.wait(120) == 1
        finally:
            batch.kill()

    local = rig.folder / "local"
    statuses = [row["status"] for row in summary(local).values()]
    assert (len(statuses), statuses.count("failed")) == (10, 1)
    for out in (rig.folder / "whole", rig.folder / "killed"):
        assert summary(out) == summary(local)
        assert names(out) == names(local)
        for path in local.glob("*.h5"):
            assert_same_runs(out / path.name, path)
            with open_run(out / path.name) as run, open_run(path) as expected:
                assert (run.id, run.plan) == (expected.id, expected.plan)


def test_a_missing_extra_names_its_install_command(rig):
    write_spectra(rig, [1])
    (rig.folder / "site").mkdir()
    (rig.folder / "site" / "distributed.py").write_text("raise ModuleNotFoundError")
    rig.env["PYTHONPATH"] = str(rig.folder / "site")
    said = rig.cli("analyze", "--each", "in", "-o", "out", "--scheduler", "127.0.0.1:1", expect=1)
    assert 'pip install "benchside[dask]"' in said
