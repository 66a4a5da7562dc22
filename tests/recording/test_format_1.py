"""What the first release stored opens whole. See tests/fixtures/README.md."""

import h5py
import numpy as np
import pytest

from benchside.processing.monitoring.normal import Normal
from benchside.recording import open_run
from tests.recording.making import MOLAR, command, format_1
from tests.rig import wait_for


@pytest.fixture
def lab(tmp_path):
    return format_1(tmp_path)


def exported(path):
    return np.loadtxt(path, encoding="latin-1", skiprows=10)[:, 2:]


def test_every_dataset_of_a_run_is_read_as_plain_h5py_reads_it(lab):
    count = 0
    with open_run(lab / MOLAR) as run, h5py.File(lab / MOLAR) as file:
        for stream in run:
            for number, segment in enumerate(run[stream], 1):
                for name, dataset in file[f"entry/{stream}/segment_{number:04}"].items():
                    if not name.startswith("index."):
                        plain = dataset.asstr() if dataset.dtype == object else dataset
                        np.testing.assert_array_equal(segment[name], plain[()], strict=True)
                        count += 1
        assert count > 140
        np.testing.assert_array_equal(
            run["raman"][0]["intensity"], exported(lab / "exports/tooth-1.txt")
        )
        assert (run.name, run.metadata) == (
            "molar",
            {"operator": "Operator Å", "sample": "tooth 1"},
        )
        assert run["probe"][0].attributes == {"gain": [1, 2]}
        assert (run["eye"][0].rows, run["eye"][0].status) == (1405, "outage")
        assert run.plan.stages["pca"].settings["components"] == 3
        assert {event.kind for _, event in run.events} >= {"refused", "outage"}


def test_the_commands_take_the_run(lab):
    assert "tooth-1.txt" in command("show", lab / MOLAR).output
    assert command("export", lab / MOLAR).exit_code == 0
    assert command("report", lab / MOLAR).exit_code == 0
    verified = command("verify", lab / MOLAR)
    assert verified.exit_code == 3
    for words in ("as far as can be checked", "Not checked: text", "disconnected", "notes.txt"):
        assert words in verified.output


def test_the_models_the_chain_and_the_warm_up_give_what_they_gave(lab):
    with open_run(lab / MOLAR) as run:
        (lab / "again.toml").write_text(run.plan.text, encoding="utf-8")
        normal = Normal.load(lab / "normal/probe-volts.h5")
        np.testing.assert_array_equal(normal.rows, run["probe"][0]["volts"][:60])
        command("analyze", lab / MOLAR, "-c", lab / "again.toml", "-o", lab / "again.h5")
        with open_run(lab / "again.h5") as again:
            for stream in ("chained", "tissue", "forest", "prediction"):
                assert again[stream][0]["label"].tolist() == run[stream][0]["label"].tolist()
            numbers = {"chained": "membership_k3", "watch": "t2"}
            numbers |= dict.fromkeys(("tissue", "forest", "prediction"), "probabilities")
            for stream, name in numbers.items():
                then, now = (one[stream][0][name][-50:] for one in (run, again))
                np.testing.assert_allclose(now, then, rtol=1e-3, atol=1e-3, err_msg=stream)


def test_a_killed_daemon_s_folder_is_recovered_elsewhere_and_no_file_is_taken_twice(lab, rig):
    text = rig.config.read_text().replace('"exports"', '"exports"\ntake_existing = true')
    rig.start(text)
    tooth = (lab / "exports/tooth-2.txt").read_bytes()
    (lab / "exports/tooth-3.txt").write_bytes(tooth.replace(b"simulated", b"again"))
    wait_for(lambda: list(lab.glob("runs/*incisor.h5")))
    wait_for(lambda: rig.status()["sources"]["raman"]["total_rows"] >= 40)
    files = rig.stop()
    [recovered] = lab.glob("runs/*incisor.h5")  # Its date depends on the time zone.

    with open_run(recovered) as run:
        assert run.metadata == {"sample": "tooth 2"}
        np.testing.assert_array_equal(
            run["raman"][0]["intensity"], exported(lab / "exports/tooth-2.txt")
        )
        [probe] = run["probe"]
        assert (probe["count"].tolist(), probe.status) == (list(range(25)), "abandoned")
        assert probe["note"].tolist() == [f"row {n} µ" for n in range(25)]
        assert run["marks"][0]["label"].tolist() == ["before the kill"]
        assert run["tissue"][0]["label"].tolist().count("dentin") == 33
        assert run["chained"][0].rows == 40
    taken = []
    for path in files:
        with open_run(path) as run:
            taken += [segment.attributes["file"] for segment in run["raman"]]
    assert sorted(taken) == ["tooth-1.txt", "tooth-2.txt", "tooth-3.txt"]
