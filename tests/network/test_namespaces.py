"""Two daemons in two network namespaces, with a cable that is pulled and a clock that is off."""

import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from benchside.recording import open_run
from tests.network.machines import Machine
from tests.rig import COMMAND, start_apart, wait_for

pytestmark = pytest.mark.heavy

CUT_S = 30

# The instrument PC's date is 5 s ahead, it was booted at another time, and its quartz runs fast.
WRONG_CLOCK = """
import time
date_ns, time.true_ns = time.time_ns, time.clock_gettime_ns
time.time_ns = lambda: date_ns() + 5 * 10**9
time.wrong_ns = lambda true_ns: true_ns + true_ns // 20_000 + 12345 * 10**9
time.clock_gettime_ns = lambda clock: time.wrong_ns(time.true_ns(clock))
"""

TRACKER = """
import random, select, sys, time
from benchside.client import connect

with connect(timeout_s=60) as lab, lab.publish("eye", {"x": "float64", "true_ns": "int64"}) as eye:
    while not select.select([sys.stdin], [], [], 0.02)[0]:
        true_ns = time.true_ns(time.CLOCK_BOOTTIME)
        time_ns = time.wrong_ns(true_ns) + lab.connection.clock.anchor_ns
        eye.push(x=random.random(), true_ns=true_ns, time=time_ns)
"""

STRANGER = """
import sys
from benchside.client import connect
connect(host=sys.argv[1], port=int(sys.argv[2]), key=sys.argv[3], keys=sys.argv[4], timeout_s=0)
"""


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


class Host(Machine):
    @property
    def namespace(self):
        return f"benchside-{os.getpid()}-{self.folder.name}"

    def spawn(self, *command, **options):
        inside = ["ip", "netns", "exec", self.namespace, *map(str, command)]
        return start_apart(inside, cwd=self.folder, env=self.env, **options)

    def serve(self, configuration):
        self.config.write_text(configuration)
        with (self.folder / "serve.log").open("a") as log:
            self.process = self.spawn(*COMMAND, "serve", stdout=log, stderr=log)

    def cable(self, state):
        ip("-n", self.namespace, "link", "set", "cable", state)


@pytest.fixture
def hosts(machine, missing):
    if not shutil.which("ip") or os.geteuid():
        missing("needs root and iproute2, to make network namespaces")
    rig, server = machine("rig", Host, host="192.0.2.1"), machine("server", Host, host="192.0.2.2")
    try:
        for host in (rig, server):
            ip("netns", "add", host.namespace)
        peer = ("peer", "name", "cable", "netns", server.namespace)
        ip("-n", rig.namespace, "link", "add", "cable", "type", "veth", *peer)
        for host in (rig, server):
            ip("-n", host.namespace, "address", "add", f"{host.host}/24", "dev", "cable")
            ip("-n", host.namespace, "link", "set", "lo", "up")
            host.cable("up")
        yield rig, server
    finally:
        for host in (rig, server):
            subprocess.run(["ip", "netns", "delete", host.namespace])


def test_a_mirror_is_equal_row_for_row_after_the_link_was_cut(hosts, machine):
    rig, server = hosts
    (rig.folder / "sitecustomize.py").write_text(WRONG_CLOCK)
    rig.env["PYTHONPATH"] = str(rig.folder)
    rig.allow(server, read_only=True)
    rig.serve(f"[network]\nport = {rig.port}\n")
    server.serve(rig.mirrored("eye"))

    with rig.spawn(sys.executable, "-c", TRACKER, stdin=subprocess.PIPE) as tracker:
        wait_for(lambda: "s ahead of this machine's" in server.log())
        where = (rig.host, rig.port, rig.keys.public(), machine("stranger").keys.folder)
        with server.spawn(sys.executable, "-c", STRANGER, *where, stderr=subprocess.PIPE) as other:
            assert b"does not list this machine's key" in other.stderr.read()

        rig.cable("down")
        mended = time.monotonic() + CUT_S
        assert rig.spawn(*COMMAND, "new-run", "in the dark").wait() == 0
        wait_for(rig.files)
        time.sleep(max(0, mended - time.monotonic()))
        assert not server.files()
        rig.cable("up")
        wait_for(server.files)
    assert tracker.returncode == 0
    address = json.loads((server.folder / "runs/.benchside/hub.json").read_text())
    rig.stop()
    wait_for(lambda: len(server.files()) == 2)
    server.stop()

    true_ns = rig.recorded("eye", "true_ns")
    assert true_ns[-1] - true_ns[0] > CUT_S * 1e9
    np.testing.assert_array_equal(server.recorded("eye", "true_ns"), true_ns)
    np.testing.assert_array_equal(server.recorded("eye", "x"), rig.recorded("eye", "x"))
    times = server.recorded("eye", "time")
    assert (np.abs(rig.recorded("eye", "time") - times - 5e9) < 0.1e9).all()
    assert (np.diff(times) >= 0).all()
    worst_ns = np.abs(times - (true_ns + address["anchor_ns"])).max()
    print(f"{len(times):,} rows, whose times are out by {worst_ns / 1e6:.3f} ms at most")
    assert worst_ns < 1e6
    with open_run(server.files()[1]) as run:
        assert run.name == "in the dark"
        (_, offset_ns, _), *_ = run["eye"][0].attributes["clock_offsets"]
        assert offset_ns == pytest.approx(-5e9, abs=0.1e9)
