"""Scripts against a real daemon that has no sources."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zmq

from benchside.client import NoDaemon, connect, writer
from benchside.hub.protocol import Address
from benchside.journal import records
from benchside.recording import open_run
from benchside.streams import BenchsideError, Block, Column, Layout, Status
from tests.rig import wait_for


def stored(paths, stream, field):
    values = []
    for path in paths:
        with open_run(path) as run:
            values += [
                value for segment in run.get(stream, ()) for value in segment[field].tolist()
            ]
    return values


def take(subscription, field, rows):
    values = []
    while len(values) < rows:
        values += next(subscription)[field].tolist()
    return values


def test_what_a_script_publishes_reaches_subscribers_and_the_file(rig):
    fields = {"volts": ("float32", (3,), "V"), "count": "int16", "note": "str", "on": "bool"}
    with rig.start("").connect() as lab, lab.publish("probe", fields) as probe:
        probe.push(volts=[0.5, 1, 2], count=1, note="µ", on=True)
        probe.flush()
        late = lab.subscribe("probe", timeout_s=60)
        reused = np.ones((2, 3), np.float32)
        probe.push_many(volts=reused, count=[2, 3], note=["b", "c"], on=[False, True])
        reused[:] = 4
        probe.push(volts=reused[0], count=np.int64(4), note="d", on=False)
        for bad in ({"volts": 1.0}, {"count": 1.5}, {"count": 10**6}, {"note": 5}, {"on": "no"}):
            with pytest.raises(BenchsideError, match=next(iter(bad))):
                probe.push(**{"volts": [0, 0, 0], "count": 0, "note": "", "on": True} | bad)
        assert take(late, "note", 3) == ["b", "c", "d"]
        assert late.layout.fields["volts"].unit == "V"
        assert take(lab.subscribe("probe", "run", timeout_s=60), "count", 4) == [1, 2, 3, 4]
        with pytest.raises(TimeoutError):
            next(lab.subscribe("probe", timeout_s=0.05))
        with pytest.raises(BenchsideError, match="has a writer already"):
            lab.publish("probe", fields)
    files = rig.stop()
    assert stored(files, "probe", "volts") == [[0.5, 1, 2], [1] * 3, [1] * 3, [4] * 3]
    assert stored(files, "probe", "note") == ["µ", "b", "c", "d"]
    assert (np.diff(stored(files, "probe", "time")) >= 0).all()


def test_no_row_is_lost_or_repeated_across_new_runs_and_kills(rig):
    disturbances = [
        lambda: lab.new_run("second"),
        lambda: rig.kill("hub"),
        lambda: (rig.kill_all(), rig.start()),
        lambda: lab.new_run("last"),
    ]
    with rig.start("").connect() as lab, lab.publish("probe", {"n": "int64"}) as probe:
        subscription = lab.subscribe("probe", timeout_s=60)
        for step, disturb in enumerate(disturbances):
            for n in range(step * 20_000, (step + 1) * 20_000):
                probe.push(n=n)
                if n % 20_000 == 15_000:
                    disturb()
            if step == 1:
                assert take(subscription, "n", 40_000) == list(range(40_000))
    assert sorted(stored(rig.stop(), "probe", "n")) == list(range(80_000))
    assert not list((rig.folder / "runs" / ".benchside" / "journals").iterdir())


def test_a_subscription_ends_when_the_daemon_stops(rig):
    with rig.start("").connect() as lab, ThreadPoolExecutor() as pool:
        subscription = lab.subscribe("probe")
        with lab.publish("probe", {"n": "int8"}) as probe:
            probe.push(n=1)
            next(subscription)
            rest = pool.submit(list, subscription)
            probe.push(n=2)
        rig.stop()
        assert [block["n"].tolist() for block in rest.result()] == [[2]]


@pytest.mark.parametrize(
    ("ending", "status"), [("", Status.COMPLETE), ("p.flush(); os._exit(1)", Status.ABANDONED)]
)
def test_a_script_that_just_ends_loses_nothing_and_frees_its_stream(rig, ending, status):
    script = "import os; from benchside.client import connect; "
    script += "p = connect().publish('probe', {'n': 'int8'}); p.push(n=1); " + ending
    subprocess.run([sys.executable, "-c", script], cwd=rig.start("").folder, check=False)
    with rig.connect() as lab:
        lab.publish("probe", {"n": "int8"}).push(n=2)
    with open_run(rig.stop()[0]) as run:
        segments = [(segment["n"].tolist(), segment.status) for segment in run["probe"]]
    assert segments == [([1], status), ([2], Status.COMPLETE)]


def test_a_live_source_buffers_while_the_hub_is_gone_then_drops_and_marks(rig, monkeypatch):
    monkeypatch.setattr(writer, "LIVE_BUFFER_BYTES", 10_000)
    with rig.start("").connect() as lab:
        out = writer.Writer(lab.folders, "eye", live=True)
    out.open(Layout({"n": Column("int64")}, continuous=True))
    rig.kill_all()
    for n in range(100):
        out.push(Block(n=[n]))
    rig.start()
    out.flush()
    out.push(Block(n=[100]))
    out.close()
    out.flush()
    out.disconnect()
    with open_run(rig.stop()[-1]) as run:
        before, after = run["eye"]
        assert before["n"].tolist() == list(range(before.rows))
        assert before.status == Status.OUTAGE
        assert before.reason.startswith(f"{100 - before.rows} rows were dropped")
        assert after["n"].tolist() == [100]


def test_the_hub_wants_its_secret_which_only_the_owner_can_read(rig):
    with rig.start("").connect() as lab:
        lab.mark("so that there is a file")
        path = lab.folders.address
    address = Address.load(path)
    assert os.name != "posix" or stat.S_IMODE(path.stat().st_mode) == 0o600
    requests = {
        "secret is wrong": records.pack({"op": "status", "version": 1, "secret": "guess"}),
        "version 1": records.pack({"op": "status", "version": 2, "secret": address.secret}),
        "malformed": b"\xc1",
    }
    with zmq.Context.instance().socket(zmq.DEALER) as socket:
        socket.connect(f"tcp://127.0.0.1:{address.port}")
        for error, request in requests.items():
            socket.send(request)
            assert error in records.unpack(socket.recv_multipart()[0])["error"]
    wait_for(rig.status)
    assert address.secret.encode() not in rig.stop()[0].read_bytes()
    assert address.secret not in rig.log()


def test_with_no_daemon_connect_says_how_to_start_one(rig):
    rig.config.write_text("")
    with pytest.raises(NoDaemon, match="benchside serve"):
        connect(rig.config, timeout_s=0)


def test_large_frames_arrive_once_through_new_runs_and_kills_of_the_hub(rig):
    shape, count = (1000, 1000), 60
    with rig.start("").connect() as lab, lab.publish("film", {"image": ("uint8", shape)}) as film:
        blocks, seen = lab.subscribe("film", timeout_s=60), []
        for number in range(count):
            film.push(image=np.full(shape, number, "uint8"))
            if number % 7 == 3:
                lab.new_run()
            if number % 25 == 10:
                rig.kill("hub")
        while len(seen) < count:
            seen += [np.unique(image).tolist() for image in next(blocks)["image"]]
    assert seen == [[number] for number in range(count)]
    stored = []
    for path in rig.stop():
        with open_run(path) as run:
            stored += [np.unique(image).tolist() for part in run["film"] for image in part["image"]]
    assert sorted(stored) == seen
