"""From bytes on a port to a sealed file, through a real daemon."""

import re
import subprocess

import numpy as np
import pytest

from benchside.cli import templates
from benchside.processing.vergence.trials import LOST
from benchside.recording import open_run
from benchside.simulators.skalar.adc import Dataq, TextBoard
from benchside.simulators.skalar.device import Device
from benchside.simulators.skalar.link import SocketLink
from benchside.simulators.skalar.model import DualMode
from benchside.simulators.skalar.tracker import Signals
from tests.rig import COMMAND, wait_for

SOURCE = '[sources.eye]\ndriver = "skalar"\n'


def template_with(source):
    return templates.text("vergence").replace(SOURCE, source)


def rows_recorded(rig):
    return rig.status()["sources"]["eye"]["total_rows"]


@pytest.mark.parametrize(
    ("protocol", "adc", "quantized"),
    [
        ("text", TextBoard, lambda volts: [float(f"{value:.4f}") for value in volts]),
        ("dataq", Dataq, lambda volts: np.rint(volts * 3276.8).clip(-32768, 32767) / 3276.8),
    ],
    ids=["text", "dataq"],
)
def test_ten_minutes_reach_the_file_bit_for_bit(rig, protocol, adc, quantized):
    session = DualMode().session(110, blinks=0.1, saccades=0.1)
    signals = Signals.of(session)
    assert len(signals) > 10 * 60 * 200
    with Device(adc(signals), link := SocketLink(), speed=300):
        source = f'{SOURCE}port = "{link.port}"\nprotocol = "{protocol}"\nrate_hz = 200\n'
        rig.start(template_with(source))
        wait_for(lambda: rows_recorded(rig) == len(signals), interval_s=0.2)
        (path,) = rig.stop()
    with open_run(path) as run:
        (eye,) = run["eye"]
        for name in ("left", "right"):
            assert eye[name].tobytes() == np.float32(quantized(signals.channels[name])).tobytes()
            assert eye.layout.fields[name].unit == "V"
        np.testing.assert_array_equal(eye["trigger"], session.trigger)
        np.testing.assert_array_equal(run["onsets"][0]["time"], eye["time"][session.onsets])
        assert not (run["trials"][0]["accepted"] & ~session.clean).any()
        assert run["components"][0]["resolved"].tolist() == [True]


def test_the_real_recording_played_as_a_device_gives_its_350_steps(rig, shared_data):
    folder = shared_data / "eye" / "omlab"
    options = ["--play", folder / "binocular_steps.csv", "--speed", "100"]
    command = [*COMMAND, "simulate", "skalar", "--port", "socket://127.0.0.1:0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as simulator:
        try:
            said = ""
            while "Playing" not in said:
                said += simulator.stdout.readline() or pytest.fail(said)
            rig.start(template_with(re.search(r"\[sources.*\n\n", said, re.DOTALL)[0]))
            wait_for(lambda: rows_recorded(rig) == 180_000, interval_s=0.2)
        finally:
            simulator.terminate()
    (path,) = rig.stop()

    truth = np.loadtxt(folder / "binocular_steps.csv", np.float32, delimiter=",", skiprows=1)
    steps_s = np.loadtxt(folder / "target_steps.csv", delimiter=",", skiprows=1, usecols=0)
    with open_run(path) as run:
        (eye,), (trials,) = run["eye"], run["trials"]
        np.testing.assert_array_equal([eye["left"], eye["right"], eye["target"]], truth.T[1:])
        onsets_s = (trials["time"] - eye["time"][0]) / 1e9 + 0.002
        np.testing.assert_allclose(onsets_s, steps_s, atol=0.0021)
        assert not trials["accepted"].any()
        assert (trials["reason"] == "saccade").sum() > 250
        for lost_s in (38.7, 42.1, 51):
            around = (onsets_s < lost_s) & (lost_s < onsets_s + 2)
            assert set(trials["reason"][around]) == {LOST}


def test_problems_show_in_the_status_and_once_in_the_log(rig):
    flat = Signals({**Signals.fixating(0).channels, "right": np.zeros(1000)}, 200)
    with Device(TextBoard(flat), link := SocketLink(), repeat=True):
        rig.start(f'{SOURCE}port = "{link.port}"\n')
        wait_for(lambda: rows_recorded(rig) > 900, interval_s=0.2)
        assert "The right channel is flat at 0 V" in rig.cli("status")
    wait_for(lambda: "Nothing is listening" in rig.log())
    assert "waiting" in rig.cli("status")
    assert [rig.log().count(words) for words in ("is flat", "disconnected")] == [1, 1]
