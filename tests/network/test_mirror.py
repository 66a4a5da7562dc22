"""One real daemon mirrors another."""

import numpy as np
import psutil
import pytest

from benchside.recording import open_run
from benchside.simulators.hr800 import dentin_map, write_map
from benchside.streams import Status
from tests.rig import wait_for

MAPS = '[recording]\nrun_per = "raman"\n'
HR800 = '[sources.raman]\ndriver = "hr800"\nfolder = "exports"\ntake_existing = true\n'


def pair(machine):
    rig, server = machine("rig"), machine("server")
    rig.allow(server, read_only=True)
    return rig, server


@pytest.mark.heavy
def test_each_run_is_copied_once_with_its_name_and_marks_whatever_is_killed(machine):
    rig, server = pair(machine)
    rig.start(rig.network + '[sources.eye]\ndriver = "script"\n')
    server.start(rig.mirrored("eye") + rig.mirrored("cues", "marks"))

    def kill_server():
        server.kill_all()
        server.start()

    mishaps = {
        "ann": [lambda: server.kill("mirror:eye"), lambda: server.kill("hub")],
        "bob": [lambda: rig.kill("gateway"), lambda: rig.kill("hub"), kill_server],
    }
    count = 0
    with rig.connect() as lab, lab.publish("eye", {"n": ("int64", (500,))}) as eye:
        for subject, each in mishaps.items():
            lab.new_run(subject, operator="kim")
            for mishap in each:
                rows = np.arange(count, count := count + 2000)
                eye.push_many(n=np.repeat(rows, 500).reshape(-1, 500))
                eye.flush()
                lab.mark(subject)
                mishap()
        lab.new_run("nobody")
    wait_for(lambda: server.status()["run"]["name"] == "nobody")
    wait_for(lambda: not server.status()["unsealed"])
    server.stop()

    numbers, cues = {"ann": [], "bob": []}, {"ann": [], "bob": []}
    for path in server.files():
        with open_run(path) as run:
            assert run.metadata["operator"] == "kim"
            numbers[run.name] += [n for segment in run["eye"] for n in segment["n"][:, -1]]
            cues[run.name] += [label for segment in run["cues"] for label in segment["label"]]
    assert sorted(numbers["ann"]) == list(range(4000))
    assert sorted(numbers["bob"]) == list(range(4000, 10_000))
    assert cues == {"ann": ["ann"] * 2, "bob": ["bob"] * 3}


def test_maps_sealed_before_the_server_came_get_a_file_each(machine):
    rig, server = pair(machine)
    (exports := rig.folder / "exports").mkdir()
    for number in (1, 2):
        write_map(dentin_map(20 * number), exports / f"tooth-{number}.txt")
    rig.start(rig.network + MAPS + HR800)
    wait_for(lambda: len(rig.files()) == 2)
    rig.stop()  # Which deletes the journals.
    rig.start()
    server.config.write_text(MAPS + rig.mirrored("raman"))
    server.start()
    wait_for(lambda: len(server.files()) == 2)
    # The server has no [network] table, and so nothing of it can be reached from outside.
    sockets = [each for child in server.children() for each in child.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert "127.0.0.1 has raman, marks" in server.cli("check")
    assert [path.name for path in sorted(server.stop())] == [p.name for p in sorted(rig.files())]
    for original, copy in zip(sorted(rig.files()), sorted(server.files()), strict=True):
        with open_run(original) as theirs, open_run(copy) as ours:
            (expected,), (segment,) = theirs["raman"], ours["raman"]
            assert segment.status == Status.COMPLETE
            assert segment.attributes.items() >= expected.attributes.items()
            assert segment.layout.fields == expected.layout.fields
            assert segment.layout.constants == expected.layout.constants
            np.testing.assert_array_equal(segment["intensity"], expected["intensity"])
