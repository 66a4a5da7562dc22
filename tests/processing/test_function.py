import hashlib
import re
import tempfile
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

from benchside.cli import templates
from benchside.processing.function import Function
from benchside.recording import open_run
from benchside.service.configuration import make_plan
from benchside.simulators.hr800 import dentin_map, write_map
from benchside.streams import BenchsideError, Block, Column, Constant, Layout, Segment, Status
from benchside.testing import StageConformance, assert_same, run_stage
from tests.rig import assert_same_runs, wait_for

AXIS = np.array([10.0, 20, 30])
INTENSITY = np.arange(1, 61, dtype=np.float32).reshape(20, 3)
MASKED = np.arange(20) % 7 == 0
SPECTRA = Segment(
    Layout(
        {
            "intensity": Column("float32", (3,), "counts", ("spectral_axis",)),
            "x": Column("float64"),
            "masked": Column("bool"),
        },
        {"spectral_axis": Constant(AXIS)},
    ),
    Block(intensity=INTENSITY, x=np.arange(20.0), masked=MASKED),
)
COUNTER = "calls = []\ndef f(intensity):\n    calls.append(1)\n    return len(calls)\n"


def checked(folder, code, function="mine.py", **settings):
    """The settings as a configuration in `folder` gives them, and as a run stores them."""
    (folder / "mine.py").write_bytes(code if isinstance(code, bytes) else code.encode())
    stage = {"type": "function", "input": "marks", "function": function, **settings}
    return make_plan({"stages": {"mine": stage}}, folder).stages["mine"].settings


def apply(folder, code, **settings):
    settings = checked(folder, code, **settings)
    [result] = run_stage(Function, settings, SPECTRA)
    assert_same(run_stage(Function, settings, SPECTRA, block_rows=1), [result], rtol=0)
    return result


class TestFunction(StageConformance):
    stage = Function
    with tempfile.TemporaryDirectory() as folder:
        settings: ClassVar = checked(Path(folder), COUNTER)

    def example(self):
        return SPECTRA


def test_parameters_are_filled_by_name_and_masked_rows_stay_blank(tmp_path):
    (tmp_path / "gain.txt").write_text("3")
    code = """from pathlib import Path
def area(intensity, spectral_axis, low, gain: Path, offset=0.5):
    return intensity[spectral_axis > low].sum() * float(gain.read_text()) + offset"""
    result = apply(tmp_path, code, low=15, gain="gain.txt")
    expected = np.where(MASKED, np.nan, INTENSITY[:, 1:].sum(axis=1) * 3 + 0.5)
    np.testing.assert_array_equal(result["area"], expected)
    assert (result.layout.signal, list(result.layout.fields)) == ("area", ["x", "masked", "area"])
    assert result.layout.attributes["function_sha256"] == hashlib.sha256(code.encode()).hexdigest()


def test_a_spectrum_keeps_its_name_and_axis_and_may_be_changed_in_place(tmp_path):
    code = "def f(intensity, masked):\n    intensity -= intensity.mean()\n    return intensity"
    result = apply(tmp_path, code)
    assert result["intensity"].tolist() == [[-1, 0, 1]] * 20
    assert result.layout.fields["intensity"].axes == ("spectral_axis",)
    assert INTENSITY[0].tolist() == [1, 2, 3]


def test_several_results_of_any_kind_and_rows_with_none(tmp_path):
    code = """def f(x):
    if x > 2:
        return {"half": 0 if x == 3 else x / 2, "odd": x % 2 == 1, "word": f"{x:g}", "pair": [x, 1]}
"""
    rows = apply(tmp_path, code).block.take(slice(2, 6))
    np.testing.assert_array_equal(rows["half"], [np.nan, 0, 2, 2.5])
    assert rows["odd"].tolist() == [False, True, False, True]
    assert rows["word"].tolist() == ["", "3", "4", "5"]
    assert rows["pair"][-1].tolist() == [5, 1]


def test_each_row_is_called_once_and_globals_last_for_a_segment(tmp_path):
    for result in run_stage(Function, checked(tmp_path, COUNTER), [SPECTRA, SPECTRA]):
        assert result["f"][~MASKED].tolist() == list(range(1, 18))


def test_notepad_may_have_saved_the_file(tmp_path):
    code = '\ufeffdef f(x):\r\n    return "µm"\r\n'
    assert apply(tmp_path, code)["f"][1] == "µm"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("def f(x):\n    return 1 // int(x - 1)", "mine.py, line 2: ZeroDivisionError"),
        ("import numpy\ndef f(x):\n    numpy.ones(2).reshape(3)", "mine.py, line 3: ValueError"),
        ("def f(x)\n    return 1", "mine.py, line 1: expected ':'"),
        ("\nimport vendor_sdk\ndef f(x): ...", "mine.py, line 2: ModuleNotFoundError"),
        ("def f(x):\n    raise SystemExit(2)", "mine.py, line 2: SystemExit"),
        (
            "def f(intensty): ...",
            'wants "intensty", which is neither a setting nor in "input". Did',
        ),
        ("def f(x): return x, 2", "Return several values by name"),
        ("def f(x): return object()", '"f" must be a number'),
        ("def f(x): return {'a b': 1}", "cannot name a field"),
        ("def f(x): return [1] * int(x)", 'mine.py:f: Field "f" has rows of shape (1,), but got'),
        ("def f(x): return {f'n{x:g}': 1}", "It returned n1 at first, and then n2."),
        ("def f(spectral_axis): spectral_axis *= 2", "read-only"),
    ],
)
def test_a_fault_fails_the_result_and_names_its_place(tmp_path, code, reason):
    [result] = run_stage(Function, checked(tmp_path, code), SPECTRA)
    assert result.status == Status.FAILED
    assert reason in result.reason


@pytest.mark.parametrize(
    ("code", "settings", "message"),
    [
        ("def f(x, low): ...", {"lwo": 1}, 'line 1: f has no parameter "lwo". Did you mean "low"?'),
        ("def area(x): ...", {"function": "mine.py:aera"}, 'Did you mean "area"?'),
        ("def f(x): ...\ndef g(x): ...", {}, '"mine.py:NAME". Choose from: f, g.'),
        ("", {"function": "other.py:f"}, "other.py cannot be read"),
        ("", {"function": "numpy.max"}, 'as in "mine.py:area"'),
        ("# µ\ndef f(x): ...".encode("utf-16"), {}, "Save it as UTF-8"),
    ],
)
def test_a_mistake_in_the_configuration_is_refused(tmp_path, code, settings, message):
    with pytest.raises(BenchsideError, match=re.escape(message)):
        checked(tmp_path, code, **settings)


def test_the_manuals_function_is_the_same_live_and_offline_whatever_is_edited(rig):
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
    code, table = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)[:2]
    (mine := rig.folder / "mine.py").write_text(code)
    (rig.folder / "exports").mkdir()
    rig.start(templates.text("raman") + table)
    mine.write_text("half-finished edit")
    rig.kill("stages:raman")
    write_map(dentin_map(36), rig.folder / "exports" / "tooth.txt")
    wait_for(rig.files)
    [live] = rig.stop()
    with open_run(live) as run:
        assert np.nanmedian(run["phosphate"][0]["position"]) == pytest.approx(960, abs=4)
        mine.write_text(run.plan.stages["phosphate"].settings["pinned"]["code"])
    assert mine.read_text() == code
    rig.cli("analyze", live, "-c", rig.config, "-o", "again.h5")
    assert_same_runs(rig.folder / "again.h5", live)
