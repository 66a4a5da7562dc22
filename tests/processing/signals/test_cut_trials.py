from typing import ClassVar

import numpy as np
import pytest

from benchmarks.vergence_chain import START_NS, sampled
from benchside.processing.signals.trials_stage import CutTrials
from benchside.streams import TEXT, TIME, Block, Column, Layout, Segment, Status
from benchside.testing import StageConformance, run_stage

SETTINGS = {"stream": "probe", "before_s": 0.1, "after_s": 0.3}
RAMP = sampled(100, "V", ramp=np.arange(1000.0), trigger=np.zeros(1000))


def marks(**times_s):
    time_ns = START_NS + np.round(np.array(list(times_s.values())) * 1e9).astype(np.int64)
    layout = Layout({"time": TIME, "label": Column(TEXT)})
    return Segment(layout, Block(time=time_ns, label=list(times_s)))


class TestCutTrials(StageConformance):
    stage = CutTrials
    settings: ClassVar = SETTINGS

    def example(self):
        return marks(a=1, b=1.1, c=5)

    def streams(self):
        return {"probe": RAMP}


def test_a_trial_holds_the_nearest_samples_as_recorded():
    [trials] = run_stage(CutTrials, SETTINGS, marks(a=1.003, b=1.107), {"probe": RAMP})
    assert trials["ramp"].tolist() == [list(range(90, 130)), list(range(101, 141))]
    assert trials["time_s"] == pytest.approx(np.arange(-10, 30) / 100)
    assert trials.layout.fields["ramp"].unit == "V"
    assert trials["complete"].all()


def test_what_lies_outside_the_recording_is_missing():
    [trials] = run_stage(CutTrials, SETTINGS, marks(a=0.05, b=9.9, c=20), {"probe": RAMP})
    assert np.isnan(trials["ramp"]).sum(axis=1).tolist() == [5, 20, 40]
    assert not trials["complete"].any()


def test_only_the_chosen_labels_start_trials():
    settings = {**SETTINGS, "labels": ["go"]}
    [trials] = run_stage(CutTrials, settings, marks(sneeze=1, go=2), {"probe": RAMP})
    assert trials["label"].tolist() == ["go"]


def test_a_stream_that_never_began_gives_no_trials():
    [trials] = run_stage(CutTrials, SETTINGS, marks(a=1), {"probe": []})
    assert (trials.status, trials.reason) == (Status.SKIPPED, '"probe" has no samples to cut.')
