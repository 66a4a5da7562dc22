"""The commands, as a user would type them."""

import csv
import json
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

from benchside.recording import open_run
from benchside.simulators.hr800 import dentin_map, write_map
from benchside.streams import Status
from tests.rig import assert_same_runs, wait_for


def test_every_real_export_gives_its_known_values_live_and_offline(rig, shared_data):
    with (shared_data / "raman" / "MANIFEST.tsv").open(encoding="utf-8") as file:
        known = [
            row for row in csv.DictReader(file, delimiter="\t") if row["file"].endswith(".txt")
        ]
    spectra = [row for row in known if row["kind"] != "not-spectra"]
    rig.cli("init", "raman")
    rig.start()
    for row in known:
        shutil.copy(shared_data / "raman" / row["file"], rig.folder / "exports")
    wait_for(lambda: len(rig.files()) == len(spectra) and rig.log().count("error: raman") == 2)
    live = {path.stem[11:]: path for path in rig.stop()}
    offline = rig.cli("analyze", "exports", "-o", "all.h5", expect=1)
    for name in ("image_band.txt", "image_video.txt"):
        assert f"error: raman: {name}" in rig.log()
        assert name in offline
    with open_run(rig.folder / "all.h5") as together:
        analyzed = {segment.attributes["file"]: segment for segment in together["raman"]}
        for row in spectra:
            with open_run(live[row["file"].removesuffix(".txt")]) as run:
                for segment in (*run["raman"], analyzed[row["file"]]):
                    intensity, axis = segment["intensity"], segment["spectral_axis"]
                    assert intensity.shape == (int(row["n_spectra"]), int(row["n_channels"]))
                    assert (axis[0], axis[-1]) == (
                        float(row["axis_first"]),
                        float(row["axis_last"]),
                    )
                    total = intensity.sum(dtype=np.float64)
                    assert total == pytest.approx(float(row["intensity_sum"]), rel=1e-6)
                assert Status.FAILED not in [s.status for stream in run.values() for s in stream]
    rig.cli("analyze", "exports/map_saturated_spikes.txt", "-o", "one.h5")
    assert_same_runs(rig.folder / "one.h5", live["map_saturated_spikes"])


def test_an_operators_day(rig):
    rig.cli("init", "raman")
    assert "exists already" in rig.cli("init", "raman", expect=1)
    assert "PROBLEM" not in rig.cli("check")
    assert "No daemon" in rig.cli("status", expect=1)
    rig.start()
    assert "Another daemon" in rig.cli("serve", expect=1)
    assert "no rows yet" in rig.cli("snapshot", "early.h5", expect=1)
    rig.cli("new-run", "molar", "--operator", "Åse [b]", "--set", "laser=785 nm")
    rig.cli("mark", "etched")
    rig.cli("pause")
    write_map(dentin_map(100), rig.folder / "exports" / "tooth.txt")
    (rig.folder / "exports" / "ragged.txt").write_text("\t\t1\t2\t3\n0\t0\t5\t6\n0\t1\t5\t6\t7\n")
    status = json.loads(rig.cli("status", "--json"))
    assert (status["state"], status["sources"]["raman"]["total_rows"]) == ("paused", 0)
    rig.cli("resume")
    [path] = wait_for(rig.files)
    wait_for(lambda: "ragged.txt, line 2" in rig.status()["sources"]["raman"]["last_error"])
    assert path.name.endswith("_molar_tooth.h5")
    assert rig.stop() == [path]

    shown = rig.cli("show", path)
    for text in ("operator: Åse [b]", "laser: 785 nm", "input: tooth.txt", "Recording was paused"):
        assert text in shown
    for word in ("åSE", "etched", "tooth.txt"):
        assert path.name in rig.cli("runs", word)
    assert "No run" in rig.cli("runs", "incisor")


def test_a_single_spectrum_draws_no_complaint_but_a_tiny_map_is_explained(rig):
    (rig.folder / "one.txt").write_text("".join(f"{n}\t{n % 7}\n" for n in range(200)))
    assert "component" not in rig.cli("analyze", "one.txt", "-o", "one.h5")
    write_map(dentin_map(3), rig.folder / "three.txt")
    assert "component" in rig.cli("analyze", "three.txt", "-o", "three.h5")
    for name, rows in (("one.h5", 1), ("three.h5", 3)):
        with open_run(rig.folder / name) as run:
            assert (run["raman"][0].rows, run["clean"][0].rows) == (rows, rows)
            assert run["clusters"][0].status == Status.SKIPPED


def test_analyze_overwrites_nothing_and_leaves_nothing_behind_when_it_refuses(rig):
    (rig.folder / "empty.txt").touch()
    (rig.folder / "mine.h5").write_text("mine")
    assert "empty.txt" in rig.cli("analyze", "empty.txt", "-o", "out.h5", expect=1)
    assert "never overwritten" in rig.cli("analyze", "empty.txt", "-o", "mine.h5", expect=1)
    assert sorted(path.name for path in rig.folder.iterdir()) == ["empty.txt", "mine.h5"]


def test_serve_refuses_a_bad_configuration_or_a_busy_port(rig):
    rig.config.write_text("[recording]\nfodler = 'x'")
    assert 'Did you mean "folder"?' in rig.cli("serve", expect=1)
    assert not (rig.folder / "runs").exists()
    with socket.create_server(("127.0.0.1", 0)) as busy:
        rig.config.write_text(f"[hub]\nport = {busy.getsockname()[1]}")
        for command in ("check", "serve"):
            assert "cannot be used" in rig.cli(command, expect=1)


def test_demo_records_and_analyzes_every_instrument(rig):
    rig.cli("demo", "--seconds", "15", "--out", "shown")
    [path] = (rig.folder / "shown" / "runs").glob("*.h5")
    with open_run(path) as run:
        for stream in (*run.plan.sources, *run.plan.stages):
            assert any(len(segment) for segment in run[stream]), stream
            assert Status.FAILED not in [segment.status for segment in run[stream]]


def test_only_stages_import_the_heavy_libraries():
    workers = ", ".join(f"benchside.service.workers.{w}" for w in ("hub", "source", "recorder"))
    script = (
        f"import sys, benchside.cli.serving, {workers}; from benchside.service import plugins\n"
    )
    script += "for name in plugins._installed('driver'): plugins.load('driver', name)\n"
    script += "print(sorted({'scipy', 'numba', 'sklearn', 'matplotlib'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
