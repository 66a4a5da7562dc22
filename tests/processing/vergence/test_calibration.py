import numpy as np
import pytest

from benchside.processing.vergence.calibration import Calibration, EyeCalibration
from benchside.streams import BenchsideError

TARGETS = np.array([-6.0, -3, 0, 3, 6])


def test_each_eye_gets_its_own_line_even_an_inverted_one():
    fitted = Calibration.fit(0.2 * TARGETS + 1, -0.5 * TARGETS, TARGETS)
    assert fitted.left.transform(np.array([1.0, 3.0])) == pytest.approx([0, 10])
    assert fitted.right.degrees_per_volt == pytest.approx(-2)
    assert max(map(abs, fitted.left.residuals_deg)) == 0


def test_residuals_show_the_fixation_that_missed():
    fitted = EyeCalibration.fit(0.2 * (TARGETS + np.array([0, 0, 1, 0, 0])), TARGETS)
    assert fitted.residuals_deg == pytest.approx([-0.2, -0.2, 0.8, -0.2, -0.2])


@pytest.mark.parametrize(
    ("volts", "targets", "message"),
    [
        ([1, 1, 1, 1, 1], TARGETS, "does not follow"),
        ([1, 3, 0, 3, 1], TARGETS, "does not follow"),
        ([1, 2, np.nan, 4, 5], TARGETS, "was lost"),
        ([1, 2], [0, 0], "two positions"),
    ],
)
def test_fixations_that_calibrate_nothing_are_refused(volts, targets, message):
    with pytest.raises(BenchsideError, match=message):
        EyeCalibration.fit(volts, targets)


def test_the_file_reads_back_also_as_notepad_saves_it(tmp_path):
    fitted, path = Calibration.fit(0.2 * TARGETS, 0.3 * TARGETS, TARGETS), tmp_path / "eye.toml"
    fitted.save(path)
    assert Calibration.load(path) == fitted
    path.write_text(path.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert Calibration.load(path) == fitted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[left]\ndegrees_per_volt = 5", "left.offset_deg"),
        ("[left]\ndegrees_per_volt = 5,1", "line 2"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(tmp_path, text, message):
    (tmp_path / "eye.toml").write_text(text)
    with pytest.raises(BenchsideError, match=message):
        Calibration.load(tmp_path / "eye.toml")
