"""What a real daemon sends to a real notify socket, with this test in the place of systemd."""

import contextlib
import os
import socket
import struct
import sys
import time
from typing import NamedTuple

import psutil
import pytest

from benchside.recording import open_run
from benchside.service.supervision.readiness import drivers_are_up, headline

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is for Linux")

WATCHDOG_S = 2
FOLDER = '[sources.raman]\ndriver = "hr800"\nfolder = "exports"\n'


class Message(NamedTuple):
    pid: int
    lines: list[str]


class Systemd:
    def __init__(self, rig, address):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self.socket.bind(address.replace("@", "\0"))
        self.heard = []
        rig.env |= {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": str(WATCHDOG_S * 10**6)}

    def receive(self, seconds):
        self.socket.settimeout(seconds)
        text, [(_, _, sender)], _, _ = self.socket.recvmsg(4096, socket.CMSG_SPACE(12))
        self.heard.append(Message(struct.unpack("iII", sender)[0], text.decode().split("\n")))
        return self.heard[-1].lines

    def expect(self, start):
        """Waits for a line that begins so, and returns its whole message."""
        deadline = time.monotonic() + 120
        while True:
            lines = self.receive(max(0, deadline - time.monotonic()))
            if any(line.startswith(start) for line in lines):
                return lines

    def lines(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                self.receive(0)
        return [line for message in self.heard for line in message.lines]


@pytest.fixture
def systemd(request, rig, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("n") / "notify")
    systemd = Systemd(rig, getattr(request, "param", "") + path)
    with systemd.socket:
        yield systemd


@pytest.mark.parametrize("systemd", ["", "@"], ids=["path", "abstract"], indirect=True)
def test_from_ready_to_stopping(rig, systemd):
    (rig.folder / "exports").mkdir()
    rig.config.write_text(FOLDER)
    rig.launch()
    recording = f"STATUS=Recording, to {rig.folder / 'runs'}"
    assert systemd.expect("READY=1") == ["READY=1", recording]
    supervisor = psutil.Process(rig.process.pid)
    supervisor.suspend()  # So that what is not up by now never will be.
    with rig.connect() as lab:
        assert lab.status()["sources"]["raman"]["state"] != "no writer"
        lab.mark("ready")
    supervisor.resume()

    for child in rig.children():
        assert not {"NOTIFY_SOCKET", "WATCHDOG_USEC"} & set(child.environ())
    for _ in range(3):
        systemd.expect("WATCHDOG=1")

    rig.process.terminate()
    systemd.expect("STOPPING=1")
    assert rig.process.wait(60) == 0
    assert systemd.lines().count("READY=1") == 1
    assert {message.pid for message in systemd.heard} == {rig.process.pid}
    with open_run(*rig.files()) as run:
        assert list(run["marks"][0]["label"]) == ["ready"]


def test_an_absent_instrument_does_not_hold_up_the_start_and_shows_in_the_status(rig, systemd):
    rig.config.write_text('[sources.eye]\ndriver = "skalar"\nport = "unplugged.tty"\n')
    rig.launch()
    assert systemd.expect("READY=1")[1].endswith("; eye: waiting")
    with rig.connect() as lab:
        lab.new_run("molar")
        lab.pause()
    systemd.expect('STATUS=Paused "molar"')


def test_the_watchdog_is_fed_while_the_supervisor_can_mend_a_stuck_hub(rig, systemd):
    rig.config.write_text("")
    rig.launch()
    systemd.expect("READY=1")
    rig.process_of("hub").suspend()
    systemd.lines()
    for _ in range(5):
        systemd.expect("WATCHDOG=1")


def test_a_daemon_that_cannot_start_is_never_ready(rig, systemd):
    service, rig.env = rig.env, dict(os.environ)
    rig.start("")
    rig.env = service
    assert "Another daemon" in rig.cli("serve", expect=1)
    assert "READY=1" not in systemd.lines()


def test_a_systemd_that_reads_nothing_holds_up_nothing(rig, systemd):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as other:
        with contextlib.suppress(BlockingIOError):
            while True:
                other.sendto(b"X=1", socket.MSG_DONTWAIT, rig.env["NOTIFY_SOCKET"])
        rig.start("")
        systemd.expect("READY=1")


def test_a_name_cannot_add_a_message():
    run = {"name": "x\nREADY=1"}
    status = {"alarm": "", "state": "recording", "run": run, "folder": "runs", "sources": {}}
    assert headline(status) == 'Recording "x\\nREADY=1", to runs'
    assert headline(status | {"alarm": "The disk is full."}) == "ALARM: The disk is full."


def test_a_driver_that_has_its_stream_but_has_said_nothing_is_not_up():
    eye = {"type": "skalar", "state": "publishing", "total_rows": 0}
    assert not drivers_are_up({"sources": {"eye": eye}})
    assert drivers_are_up({"sources": {"eye": eye | {"total_rows": 1}}})
    assert drivers_are_up({"sources": {"eye": eye | {"state": "waiting"}}})
