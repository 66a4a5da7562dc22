"""The `lsl` driver against pylsl's outlets. `test_lsl.py` runs this file in a network namespace."""

import contextlib
import os
import socket
import threading
import time
from pathlib import Path

import numpy as np
import pylsl
import pytest

from benchside.drivers.lsl.driver import LSL
from benchside.drivers.lsl.network import Lookout, Lost
from benchside.drivers.lsl.settings import LSLSettings
from benchside.recording import open_run
from benchside.streams import Status
from benchside.testing import DriverConformance
from benchside.testing.drivers import TrialOutlet, running
from tests.rig import wait_for

assert [name for _, name in socket.if_nameindex()] == ["lo"]
assert "ResolveScope = machine" in Path(os.environ["LSLAPICFG"]).read_text()


def outlet(name, kind="EEG", channels=2, rate_hz=0, form="float32", source_id="", labels=()):
    info = pylsl.StreamInfo(name, kind, channels, rate_hz, form, source_id)
    if labels:
        info.set_channel_labels(labels)
        info.set_channel_units("microvolts")
    return pylsl.StreamOutlet(info)


@contextlib.contextmanager
def recording(**settings):
    out = TrialOutlet()
    with running(LSL(LSLSettings(**settings)), out) as until:
        yield out, until
    if out.layout:
        out.close()


class TestConformance(DriverConformance):
    driver = LSL
    rows = 100

    @contextlib.contextmanager
    def instrument(self, folder):
        amplifier, stop = outlet(folder.name, rate_hz=100), threading.Event()

        def sample():
            while not stop.wait(0.01):
                amplifier.push_sample([1, 2])

        (thread := threading.Thread(target=sample)).start()
        try:
            yield {"name": folder.name}
        finally:
            stop.set()
            thread.join()

    def absent(self, folder):
        return {"name": "nothing"}


def test_each_format_arrives_unchanged_and_on_the_daemons_clock():
    forms = {"double64": "float64"} | {f: f for f in ("float32", "int8", "int16", "int32", "int64")}
    with contextlib.ExitStack() as stack:
        outlets = {form: outlet(form, form=form) for form in forms}
        taken = {form: stack.enter_context(recording(name=form)) for form in forms}
        sent = {}
        for form, (out, until) in taken.items():
            limits = (np.iinfo if "int" in form else np.finfo)(forms[form])
            sent[form] = np.array([[limits.min, limits.max], [0, 1]], forms[form])
            until(lambda out=out: out.state == "recording")
            before_ns = out.clock.now_ns()
            now_s = pylsl.local_clock()
            after_ns = out.clock.now_ns()
            for sample, age_s in zip(sent[form], (3, 2), strict=True):
                outlets[form].push_sample(sample.tolist(), now_s - age_s)
            until(lambda out=out: out.total_rows == 2)
            assert before_ns - 10**6 < out.last_time_ns + 2 * 10**9 < after_ns + 10**6
    for form, (out, _) in taken.items():
        np.testing.assert_array_equal(out.segments[0]["samples"], sent[form], strict=True)


def test_an_outlet_that_comes_late_goes_and_returns():
    with recording(type="markers") as (out, until):
        until(lambda: out.state == "waiting")
        for number in range(2):
            stimuli = outlet(f"task {number}", "Markers", 1, form="string", source_id="psychopy")
            until(lambda: out.state == "recording")
            stimuli.push_sample([f"début {number}"])
            stimuli.push_sample(["end"])
            until(lambda number=number: out.total_rows == 2 * number + 2)
            del stimuli
            until(lambda number=number: len(out.segments) > number)
    assert [list(s["label"]) for s in out.segments] == [["début 0", "end"], ["début 1", "end"]]
    assert {segment.status for segment in out.segments} == {Status.OUTAGE}


def test_a_marker_that_was_not_yet_pulled_when_its_outlet_went_is_kept():
    stimuli, lookout = outlet("cues", "Markers", 1, form="string", source_id="last"), Lookout()
    inlet = lookout.connect(*wait_for(lookout.streams))
    stimuli.push_sample(["end"])
    wait_for(inlet._inlet.samples_available)
    del stimuli
    wait_for(lambda: inlet._witness.samples_available() == 2)  # liblsl queues a blank at a loss.
    assert inlet.pull()[0].tolist() == [[b"end"]]
    with pytest.raises(Lost):
        inlet.pull()


def test_of_several_that_match_none_is_guessed_at():
    rooms = {name: outlet("amp", source_id=name) for name in ("ours", "theirs")}
    findings = list(LSL(LSLSettings(name="amp")).check())
    assert [finding.ok for finding in findings] == [True, True, False]
    assert 'source_id = "theirs"' in findings[1].message
    with recording(name="amp") as (out, until):
        until(lambda: "2 LSL streams match" in out.detail)
    assert not any(each.have_consumers() for each in rooms.values())
    with recording(name="amp", source_id="ours") as (out, until):
        until(lambda: out.state == "recording")
        rooms["twin"] = outlet("amp", source_id="ours")
        until(lambda: out.messages("ambiguous"))
    assert 'source_id = "ours"' in out.messages("connected")[0]


def test_a_daemon_cuts_trials_at_lsl_markers(rig):
    amplifier = outlet("amp", channels=3, rate_hz=500, labels=["Fz", "Cz", "photodiode"])
    stimuli = outlet("cues", "Markers", 1, form="int32")
    rig.start(
        '[sources.eeg]\ndriver = "lsl"\ntype = "EEG"\nchannels = { light = "photodiode" }\n'
        '[sources.cues]\ndriver = "lsl"\nname = "cues"\n'
        '[stages.trials]\ntype = "cut_trials"\ninput = "cues"\nstream = "eeg"\n'
        'labels = ["7"]\nbefore_s = 0.1\nafter_s = 0.1\n'
    )
    wait_for(lambda: amplifier.have_consumers() and stimuli.have_consumers())
    began_s, random = pylsl.local_clock() - 10, np.random.default_rng(0)
    samples = np.zeros((2500, 3), np.float32)
    samples[1500:, 2] = 1
    stimuli.push_sample([1], began_s + 1)
    stimuli.push_sample([7], began_s + 1500 / 500)
    for start in range(0, 2500, 25):  # Each chunk is stamped up to two samples early or late.
        stamp_s = began_s + (start + 24 + random.uniform(-2, 2)) / 500
        amplifier.push_chunk(samples[start : start + 25], stamp_s)
        time.sleep(0.01)
    wait_for(lambda: rig.status()["sources"]["eeg"]["rows"] == 2500)
    (path,) = rig.stop()
    with open_run(path) as run:
        eeg, (trials,) = run["eeg"][0], run["trials"]
        assert list(eeg["channel"]) == ["Fz", "Cz"]
        assert eeg.layout.fields["samples"].unit == "microvolts"
        assert list(trials["complete"]) == [True]
        assert trials["light"][0].tolist() == [0] * 50 + [1] * 50
