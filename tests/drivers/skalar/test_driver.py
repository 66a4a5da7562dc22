"""The driver against simulated devices, over real sockets and terminals."""

import errno
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import serial

from benchside.drivers.skalar import acquisition, dataq, port
from benchside.drivers.skalar.driver import Skalar
from benchside.drivers.skalar.settings import SkalarSettings
from benchside.simulators.skalar.adc import Dataq, TextBoard
from benchside.simulators.skalar.device import Device, Faults
from benchside.simulators.skalar.link import SocketLink, link_for
from benchside.simulators.skalar.model import DualMode
from benchside.simulators.skalar.tracker import Signals
from benchside.streams import MemoryOutlet
from benchside.testing.drivers import DriverConformance, running

SIGNALS = Signals.of(DualMode().session(22, blinks=0.2, saccades=0.2))
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


@pytest.fixture
def link(tmp_path):
    return SocketLink() if sys.platform == "win32" else link_for(str(tmp_path / "tty"))


class TestText(DriverConformance):
    driver = Skalar
    rows = 200
    adc, protocol = TextBoard, "text"

    @contextmanager
    def instrument(self, folder):
        with Device(self.adc(SIGNALS), link := SocketLink()):
            yield {"port": link.port, "protocol": self.protocol}

    def absent(self, folder):
        return {"port": str(folder / "absent"), "protocol": self.protocol}


class TestDataq(TestText):
    adc, protocol = Dataq, "dataq"


def problems(**settings):
    findings = Skalar(SkalarSettings(**settings)).check()
    return " ".join(finding.message for finding in findings if not finding.ok)


def play(adc, link, faults=None, **settings):
    """Plays all the signals, and waits for the silence after them."""
    out = MemoryOutlet()
    with Device(adc, link, faults, speed=300) as device:
        driver = Skalar(SkalarSettings(port=link.port, rate_hz=200, **settings))
        with running(driver, out) as until:
            until(lambda: device.finished.is_set() and "No samples" in out.detail)
    return device, out


def test_every_sample_missing_from_damaged_text_is_a_nan_row_or_an_outage(link):
    faults = Faults(
        garbled=0.002, lost_bytes=0.002, longest_loss=40, unplug_every_s=50, unplugged_s=0.2
    )
    device, out = play(TextBoard(SIGNALS), link, faults)
    assert len(out.segments) == len(device.stretches) == 3
    assert {segment.status for segment in out.segments} == {"outage"}
    assert "disconnected" in out.segments[0].reason
    lost = wrong = 0
    for segment, stretch in zip(out.segments, device.stretches, strict=True):
        samples = stretch.first + np.arange(segment.rows)
        truth = SIGNALS.channels["left"][samples].round(4).astype(np.float32)
        gone = np.isnan(segment["left"])
        differing = samples[segment["left"] != truth]
        # A line that lost its end takes the next with it.
        assert set(differing) <= {*device.damaged, *np.add(device.damaged, 1)}
        lost, wrong = lost + gone.sum(), wrong + len(differing) - gone.sum()
    assert segment.rows == stretch.stop - stretch.first
    assert lost > 100
    assert wrong < lost / 20
    told = [event.message for event in out.events if event.kind == "lost"]
    assert sum(int(message.split(": ")[1].split(".")[0]) for message in told) == lost
    assert len(out.events) < 15


def test_a_dataq_that_loses_bytes_is_restarted_and_no_shifted_sample_is_kept():
    faults = Faults(lost_bytes=0.0002)
    device, out = play(Dataq(SIGNALS), SocketLink(), faults, protocol="dataq")
    assert len(out.segments) > 2
    assert "shifts its channels" in out.segments[0].reason
    for segment, stretch in zip(out.segments, device.stretches, strict=False):
        truth = SIGNALS.channels["right"][stretch.first :][: segment.rows]
        assert np.abs(segment["right"] - truth).max() <= 10 / 32768
        assert segment.status == "outage"


@pytest.mark.parametrize("model", ["1100", "1110"])
def test_a_dataq_that_samples_at_1000_hz_gives_200(model, link):
    _, out = play(Dataq(SIGNALS, model), link, protocol="dataq")
    (segment,) = out.segments
    assert segment.layout.attributes["device"] == f"DATAQ DI-{model}"
    np.testing.assert_array_equal(segment["trigger"], SIGNALS.channels["trigger"])
    assert np.median(np.abs(segment["left"] - SIGNALS.channels["left"])) < 0.004


def test_check_shows_live_values_and_the_measured_rate(link):
    with Device(TextBoard(Signals(SIGNALS.channels, 250)), link):
        findings = list(Skalar(SkalarSettings(port=link.port)).check())
    assert all(finding.ok for finding in findings)
    ports, device, left, *_ = (finding.message for finding in findings)
    assert ports.startswith("Serial ports here")
    assert device == f"{link.port}: text lines at 250 Hz."
    assert float(left.split()[1]) == pytest.approx(0.65, abs=0.4)


def test_a_missing_port_is_reported_once_and_taken_when_it_comes(link, monkeypatch):
    monkeypatch.setattr(acquisition, "RETRY_S", 0.01)
    link.plug_in()
    link.unplug()
    with running(Skalar(SkalarSettings(port=link.port)), out := MemoryOutlet()) as until:
        until(lambda: out.state == "waiting")
        assert link.port in out.detail
        with Device(TextBoard(SIGNALS), link):
            until(lambda: out.rows)
            assert [event.kind for event in out.events] == ["outage", "reconnected"]
            assert out.state == "recording"


def test_no_port_says_how_to_name_one():
    assert 'port = "COM3"' in problems()


@posix
def test_a_busy_port_is_named_as_busy(link):
    with Device(TextBoard(SIGNALS), link), serial.Serial(link.port, exclusive=True):
        assert "in use by another program" in problems(port=link.port)


@posix
def test_a_wrong_baud_rate_is_named(link):
    with Device(TextBoard(SIGNALS), link):
        assert "baud rate is probably not 9600" in problems(port=link.port, baud=9600)


def test_the_wrong_protocol_is_named(link, monkeypatch):
    monkeypatch.setattr(dataq, "ANSWER_S", 0.2)
    monkeypatch.setattr(acquisition, "SILENCE_S", 0.2)
    with Device(Dataq(SIGNALS), link):
        assert 'For a DATAQ, set protocol = "dataq"' in problems(port=link.port)
    with Device(TextBoard(SIGNALS), link):
        assert 'set protocol = "text"' in problems(port=link.port, protocol="dataq")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ((errno.EACCES, "could not open port"), "usermod -aG dialout"),
        (("could not open port 'COM3': PermissionError(13, 'Access is denied.')",), "in use"),
        (("could not open port 'COM3': FileNotFoundError(2, 'No such file')",), "no port COM3"),
    ],
)
def test_what_the_system_says_becomes_advice(arguments, advice, monkeypatch):
    def refuse(*_, **__):
        raise serial.SerialException(*arguments)

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    assert advice in problems(port="COM3")


def test_a_port_is_found_by_its_serial_number(link, monkeypatch):
    with Device(TextBoard(SIGNALS), link, speed=20):
        usb = SimpleNamespace(device=link.port, description="Uno", serial_number="85A1")
        monkeypatch.setattr(port, "comports", lambda: [usb])
        assert not problems(serial_number="85a1", rate_hz=200)
        assert '(Uno, serial_number = "85A1")' in problems(serial_number="other")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"columns": ["counter", "left"]}, 'both "left" and "right"'),
        ({"columns": ["time", "left", "right"]}, "device_time"),
        ({"channels": {"left": 0, "right": 0}}, "one input to two fields"),
        ({"headings": {"my target": "T"}}, "cannot name a field"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        SkalarSettings(**settings)
