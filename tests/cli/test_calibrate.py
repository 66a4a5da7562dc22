import re

import click
import numpy as np
import pytest
from click.testing import CliRunner

from benchside.cli.commands.calibrate import command
from benchside.processing.vergence.calibration import Calibration
from benchside.simulators.skalar.adc import TextBoard
from benchside.simulators.skalar.device import Device
from benchside.simulators.skalar.link import SocketLink
from benchside.simulators.skalar.tracker import OFFSET_VOLTS, VOLTS_PER_DEGREE, Signals
from benchside.streams import BenchsideError

TRIALS = '[stages.trials]\ntype = "vergence_trials"\ninput = "marks"\ncalibration = "subject.toml"'


class Subject:
    """Looks where the operator is told to ask, after making each of `mistakes` in turn."""

    def __init__(self, board):
        self.board, self.mistakes = board, []

    def prompt(self, text, **_):
        asked = re.search(r"(\d+)° to their (left|right)", text)
        angle_deg = int(asked[1]) * (1 if asked[2] == "right" else -1) if asked else 0
        self.board.signals = self.mistakes.pop(0) if self.mistakes else Signals.fixating(angle_deg)


@pytest.fixture
def subject(rig, monkeypatch):
    subject = Subject(TextBoard(Signals.fixating(0)))
    monkeypatch.setattr(click, "prompt", subject.prompt)
    with Device(subject.board, link := SocketLink(), repeat=True):
        rig.config.write_text(f'[sources.eye]\ndriver = "skalar"\nport = "{link.port}"\n')
        yield subject


def calibrate(rig, *arguments, typed=""):
    arguments = ["-c", str(rig.config), *arguments]
    return CliRunner().invoke(command, arguments, typed, catch_exceptions=False).output


def assert_true(path):
    for eye, fit in Calibration.load(path):
        volts = OFFSET_VOLTS[eye] + VOLTS_PER_DEGREE[eye] * np.array([-10, 10])
        np.testing.assert_allclose(fit.transform(volts), [-10, 10], atol=0.05)


def test_with_no_daemon_bad_fixations_are_repeated_and_the_named_file_is_written(rig, subject):
    rig.config.write_text(rig.config.read_text() + TRIALS)
    subject.mistakes = [Signals.fixating(-100), Signals.fixating(-10), Signals.fixating(3)]
    said = calibrate(rig, "--at", "-10, 0, 10", typed="y\n")
    assert "The left channel is railed at -10 V" in said
    assert "The fixation at 0° is off by 2.0°" in said
    volts, residual_deg = re.search(r"\n0° +(\S+) V +(\S+)°", said).groups()
    assert (float(volts), float(residual_deg)) == pytest.approx((1.15, 2), abs=0.02)
    assert_true(rig.folder / "subject.toml")


def test_with_a_daemon_each_eye_is_calibrated_through_it(rig, subject):
    rig.start()
    said = calibrate(rig, "--at=-5,5", "--each-eye")
    assert 'set calibration = "calibration.toml"' in said
    assert_true(rig.folder / "calibration.toml")


@pytest.mark.parametrize(
    ("configuration", "arguments", "cause"),
    [
        ("", [], "No source has"),
        ('[sources.eye]\ndriver = "skalar"', [], "No port is named"),
        ('[sources.eye]\ndriver = "skalar"', ["--source", "ey"], 'Did you mean "eye"'),
        ('[sources.eye]\ndriver = "skalar"', ["-o", "benchside.toml"], "is no calibration"),
    ],
)
def test_what_cannot_work_is_said_before_the_first_fixation(
    rig, monkeypatch, configuration, arguments, cause
):
    monkeypatch.chdir(rig.folder)
    rig.config.write_text(configuration)
    with pytest.raises(BenchsideError, match=cause):
        calibrate(rig, *arguments)
