"""Scripts on other machines: what they can do with a listed key, and that they get nothing else."""

import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import msgpack
import numpy as np
import pytest
import zmq

from benchside.client import NoDaemon
from benchside.client.mirror import Mirror
from benchside.hub.protocol import Refused
from benchside.streams import BenchsideError
from benchside.testing import DriverConformance
from tests.network.machines import Machine
from tests.rig import wait_for

pytestmark = pytest.mark.xdist_group("gateway")

FOLDER_SOURCE = '[sources.raman]\ndriver = "hr800"\nfolder = "."\n'


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    rig = Machine(tmp_path_factory.mktemp("gateway") / "rig")
    try:
        yield rig.start(rig.network + FOLDER_SOURCE)
    finally:
        rig.kill_all()


@pytest.fixture
def laptop(rig, machine):
    rig.allow(laptop := machine("laptop"))
    return laptop


def test_a_script_publishes_subscribes_and_marks_on_the_daemons_clock(rig, laptop):
    frames = np.random.default_rng(0).integers(0, 255, (3, 1000, 2000), np.uint8)
    with laptop.call(rig) as lab, rig.connect() as local:
        images, marks = (lab.subscribe(name, timeout_s=60) for name in ("images", "marks"))
        with lab.publish("images", {"image": ("uint8", (1000, 2000))}) as camera:
            before_ns = local.connection.clock.now_ns()
            camera.push_many(image=frames)
            lab.mark("étape 1")
            after_ns = local.connection.clock.now_ns()
        blocks = [next(images)]
        while sum(block.rows for block in blocks) < 3:
            blocks.append(next(images))
        mark, error_ns = next(marks), lab.connection.clock.reading.error_ns
    np.testing.assert_array_equal(np.concatenate([block["image"] for block in blocks]), frames)
    assert list(mark["label"]) == ["étape 1"]
    for time_ns in (blocks[0]["time"][0], mark["time"][0]):
        assert before_ns - error_ns - 10**6 < time_ns < after_ns + error_ns + 10**6


def test_a_key_that_is_not_listed_is_told_how_to_get_listed(rig, laptop, machine):
    laptop.call(rig).close()
    stranger = machine("stranger")
    with pytest.raises(NoDaemon, match=f"benchside keys allow NAME {stranger.keys.public()}"):
        stranger.call(rig, timeout_s=0)
    assert rig.log().count(stranger.keys.public()) == 1


def test_a_daemon_with_another_key_is_not_trusted(rig, laptop):
    laptop.call(rig).close()
    with pytest.raises(NoDaemon, match="Is `key` what"):
        laptop.call(rig, timeout_s=0, key=laptop.keys.public())


def test_without_curve_nothing_is_answered_even_with_the_hubs_secret(rig, laptop):
    laptop.call(rig).close()
    with rig.connect() as lab, zmq.Context() as context, context.socket(zmq.DEALER) as plain:
        plain.linger = 0
        with plain.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            plain.connect(f"tcp://127.0.0.1:{rig.port}")
            request = {"op": "status", "version": 1, "secret": lab.connection.address.secret}
            plain.send(msgpack.packb(request))
            assert monitor.poll(60_000)
            plain.disable_monitor()
        assert not plain.poll(0)
    with socket.create_connection(("127.0.0.1", rig.port)) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\n\r\n")
    laptop.call(rig).close()


def test_a_key_taken_off_the_list_loses_even_the_request_that_was_waiting(rig, laptop):
    with laptop.call(rig) as lab, rig.connect() as local, ThreadPoolExecutor(1) as thread:
        witness = laptop.call(rig).connection
        lab.connection.patience_s = witness.patience_s = 0
        position = lab.connection.request("position", stream="marks", start="now").header
        waiting = thread.submit(
            lab.connection.request, "read", stream="marks", wait_s=30, **position
        )
        rig.cli("keys", "remove", "laptop")

        def is_shut_out():
            try:
                witness.request("status")
            except NoDaemon as error:
                return "does not list" in str(error)

        wait_for(is_shut_out)
        local.mark("confidential")
        assert waiting.result() == ({}, b"")


@pytest.mark.parametrize(
    ("op", "fields"),
    [
        ("supervise", {"processes": {}, "stop": True}),
        ("sealed", {"run": 1, "file": ""}),
        ("recomputed", {"run": 1}),
        ("event", {"level": "info", "kind": "x", "message": "x"}),
        ("show_draft", {"stream": "x", "run": 1, "rows": 0, "reason": ""}),
        ("size", {"run": 1, "stage": "x", "stream": "x", "beyond": 0}),
        ("snapshot", {}),
        ("lease", {"stream": "raman", "writer": 2**62, "supervised": True}),
        ("release", {"stream": "raman", "writer": 1}),
        ("write", {"stream": "marks", "writer": 1}),
    ],
)
def test_the_daemons_own_requests_are_refused(rig, laptop, op, fields):
    with laptop.call(rig) as lab:
        with pytest.raises(Refused, match=r"Another machine cannot|written by the daemon"):
            lab.connection.request(op, **fields)
        assert lab.status()["state"] == "recording"


def test_a_read_only_key_reads_and_changes_nothing(rig, machine):
    rig.allow(viewer := machine("viewer"), read_only=True)
    with viewer.call(rig) as lab:
        lab.subscribe("raman")
        for change in (lab.pause, lab.new_run, lambda: lab.mark("x")):
            with pytest.raises(Refused, match="read-only"):
                change()
        with pytest.raises(Refused, match="read-only"):
            lab.publish("probe", {"volts": "float32"})


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"key": "abc"}, "64 digits"), ({"host": "rig:5712"}, "with no port"), ({"port": 0}, "port")],
)
def test_a_mistyped_address_is_explained(rig, laptop, changes, message):
    with pytest.raises(BenchsideError, match=message):
        laptop.call(rig, **changes)


class TestMirrorConformance(DriverConformance):
    driver = Mirror
    rows = 10

    @pytest.fixture(autouse=True)
    def machines(self, rig, laptop):
        self.rig, self.laptop = rig, laptop

    @contextlib.contextmanager
    def instrument(self, folder):
        with self.laptop.call(self.rig) as lab, lab.publish("probe", {"n": "int8"}) as probe:
            probe.push_many(n=np.arange(10))
        yield {**self.absent(folder), "port": self.rig.port}

    def absent(self, folder):
        keys = {"key": self.rig.keys.public(), "keys": self.laptop.keys.folder}
        return {"host": self.rig.host, "port": self.laptop.port, "stream": "probe", **keys}


def test_a_publisher_outlasts_kills_and_no_private_key_is_stored(machine):
    rig, laptop = machine("rig"), machine("laptop")
    rig.allow(laptop)
    rig.start(rig.network)
    with laptop.call(rig) as lab, ThreadPoolExecutor(1) as thread:
        subscription, received = lab.subscribe("probe"), []
        reading = thread.submit(lambda: [received.extend(block["n"]) for block in subscription])
        with lab.publish("probe", {"n": "int32"}) as probe:
            for start, victim in ((0, "gateway"), (100, "hub")):
                probe.push_many(n=np.arange(start, start + 100))
                rig.kill(victim)
            probe.push(n=200)
        wait_for(lambda: 200 in received)
        (path,) = rig.stop()
        reading.result()
        assert received == list(range(201))
    assert list(rig.recorded("probe", "n")) == list(range(201))
    private = rig.keys.pair()[1]
    assert private not in path.read_bytes()
    assert private.decode() not in rig.log()
