import dataclasses

import numpy as np
import pytest

from benchside.processing import runner
from benchside.processing.stage import FitSettings, StageSettings
from benchside.streams import Block, MemoryOutlet, Status
from benchside.testing import StageConformance, run_stage
from tests.processing.runner.toy_stages import Center, RunningSum, Window, samples


class TestTransform(StageConformance):
    stage = RunningSum

    def example(self):
        return samples(np.arange(100))


class TestFit(TestTransform):
    stage = Center


class TestFitOverRun(TestFit):
    settings = FitSettings(over="run")


class TestReadBack(TestTransform):
    stage = Window

    def streams(self):
        return {"signal": samples(np.ones(200))}


def test_a_stage_that_fails_says_why_and_goes_on():
    failed, following = run_stage(RunningSum, {}, [samples([1, 666]), samples([1, 2])])
    assert (failed.status, failed.reason) == (Status.FAILED, "ValueError: cannot add 666")
    assert following["value"].tolist() == [1, 3]


def test_no_result_is_passed_downstream_with_its_reason():
    [skipped] = run_stage(Center, {}, samples([1]))
    for stage in (Center, RunningSum):
        [result] = run_stage(stage, {}, skipped)
        assert (result.status, result.reason) == (Status.SKIPPED, "Too few rows.")


def test_a_result_says_that_its_input_was_cut_short():
    [result] = run_stage(Center, {}, samples([1, 3], status=Status.OUTAGE, reason="Unplugged."))
    assert result["value"].tolist() == [-1, 1]
    assert (result.status, result.reason) == (Status.OUTAGE, "Unplugged.")


def test_a_fit_over_the_run_joins_equal_layouts_only():
    other = samples([10, 20])
    other = dataclasses.replace(
        other, layout=other.layout.replace("time"), block=other.block.replace("time")
    )
    inputs = [samples([1, 2], file="a", lab="x"), other, samples([6], 50, file="b", lab="x")]
    joined, apart = run_stage(Center, {"over": "run"}, inputs)
    assert joined["value"].tolist() == [-2, -1, 3]
    assert joined["segment"].tolist() == [1, 1, 3]
    assert joined.layout.attributes == {"lab": "x", "segments": [1, 3]}
    assert apart["value"].tolist() == [-5, 5]


@pytest.mark.parametrize(
    ("start_ns", "total", "reason"),
    [
        (100, 1 + 2 + 3, ""),
        (105, 2 + 3 + 4, ""),
        (80, 1, '"signal" had not begun in this run.'),
        (130, 4 + 5, "Unplugged."),
        (160, 0, "Unplugged."),
        (190, 6 + 7, "Unplugged."),
        (220, 8 + 9, '"signal" ended.'),
        (500, 0, '"signal" ended.'),
    ],
)
def test_reading_by_time_is_short_at_a_break_and_says_why(start_ns, total, reason):
    signal = [
        samples([1, 2, 3, 4, 5], 100, Status.OUTAGE, "Unplugged."),
        samples([6, 7, 8, 9], 200),
    ]
    [result] = run_stage(Window, {}, samples([0], start_ns), {"signal": signal})
    assert (result["sum"][0], result["reason"][0]) == (total, reason)


def test_drafts_pass_through_the_stages_downstream(monkeypatch):
    monkeypatch.setattr(runner.drafts, "INTERVAL_S", 0)
    monkeypatch.setattr(runner.drafts, "CPU_SHARE", float("inf"))
    stages = {
        "centered": runner.StageSpec(Center, FitSettings(), "raw"),
        "summed": runner.StageSpec(RunningSum, StageSettings(), "centered"),
        "again": runner.StageSpec(Center, FitSettings(), "summed"),
    }
    feeds = {"raw": runner.MemoryFeed([samples([9]), samples([1, 3, 8])], block_rows=2)}
    shown = {}
    host = runner.Host(stages, feeds.__getitem__, show_draft=shown.__setitem__)
    runner.run_stage(host, "centered", out := MemoryOutlet(source=False))
    assert {name: draft["value"].tolist() for name, draft in shown.items()} == {
        "centered": [-1, 1],
        "summed": [-1, 0],
        "again": [-0.5, 0.5],
    }
    assert out.segments[1]["value"].tolist() == [-3, -1, 4]


def test_output_that_does_not_fit_its_layout_fails_the_segment():
    class Wrong(RunningSum):
        def process(self, block):
            return Block(other=block["value"])

    [result] = run_stage(Wrong, {}, samples([1]))
    assert (result.status, result.reason) == (
        Status.FAILED,
        "Expected the fields value, time, but got other.",
    )


class Unstorable(Center):
    def result(self):
        result = super().result()
        return dataclasses.replace(result, layout=result.layout.with_attributes(tags={"a"}))


class Quitter(Center):
    def result(self):
        raise SystemExit("no licence")


@pytest.mark.parametrize(("stage", "reason"), [(Unstorable, "a set"), (Quitter, "no licence")])
def test_what_would_take_the_process_down_fails_the_segment_alone(stage, reason):
    [result] = run_stage(stage, {}, samples([1, 2]))
    assert result.status == Status.FAILED
    assert reason in result.reason


def test_quiet_reports_and_those_of_drafts_are_shown_but_not_logged(monkeypatch, caplog):
    monkeypatch.setattr(runner.drafts, "INTERVAL_S", 0)
    monkeypatch.setattr(runner.drafts, "CPU_SHARE", float("inf"))
    caplog.set_level("INFO")
    out, shown = MemoryOutlet(source=False), []

    class Counting(Center):
        def update(self, block):
            super().update(block)
            self.context.report("counting", quiet=True)
            shown.append(out.detail)

        def result(self):
            self.context.report("counted")
            shown.append(out.detail)
            return super().result()

    feed = runner.MemoryFeed([samples([1, 2, 3, 4])], block_rows=2)
    stages = {"fit": runner.StageSpec(Counting, FitSettings(over="run"), "signal")}
    runner.run_stage(runner.Host(stages, lambda _: feed, show_draft=lambda *_: None), "fit", out)
    assert shown == ["counting", "counted", "counting", "counted"]
    assert caplog.messages == ["fit: counted"]


def test_a_report_is_logged_once_for_each_segment(caplog):
    class Repeating(Center):
        def update(self, block):
            super().update(block)
            self.context.report("all is well")

    caplog.set_level("INFO")
    run_stage(Repeating, {}, [samples([1, 2]), samples([3, 4])], block_rows=1)
    assert caplog.messages == ["output: all is well"] * 2
