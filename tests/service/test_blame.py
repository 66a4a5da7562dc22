"""Who is blamed for a stage process's death, and the turns that make it known."""

import threading

import pytest

from benchside.service.supervision import turns
from benchside.service.supervision.blame import Blame
from benchside.service.supervision.process import Call, Pulse, Verdicts
from benchside.streams import BenchsideError

TASK = b"1 pca 0"


def after_deaths(*rows, from_outside=False):
    blame = Blame()
    for done in rows:
        blame.note_death([Call(TASK, done)], "exited with code 70", from_outside=from_outside)
    return blame.verdicts


def test_three_crashes_at_one_place_fail_the_segment_and_say_how():
    assert not after_deaths(500, 500).fatal
    working = turns.Turns(Pulse(), after_deaths(500, 400, 500)).working
    with pytest.raises(BenchsideError, match=r"died three times .* code 70"), working(1, "pca", 0):
        pass
    for run, segment in ((1, 1), (2, 0)):
        with working(run, "pca", segment):
            pass


def test_crashes_never_add_up_while_the_stage_gets_further():
    assert not after_deaths(*range(0, 10**6, 10**4)).fatal


def test_it_takes_ten_kills_from_outside():
    assert not after_deaths(*[0] * 9, from_outside=True).fatal
    assert list(after_deaths(*[0] * 10, from_outside=True).fatal) == [TASK]


def test_a_death_with_two_stages_at_work_is_blamed_on_neither():
    blame = Blame()
    for _ in range(5):
        blame.note_death([Call(TASK), Call(b"1 ica 0")], "", from_outside=False)
    assert blame.verdicts == Verdicts({}, {TASK, b"1 ica 0"})


@pytest.mark.parametrize("suspects", [set(), {TASK}, {b"1 ica 0"}])
def test_a_long_call_is_overtaken_unless_a_suspect_is_involved(monkeypatch, suspects):
    monkeypatch.setattr(turns, "TURN_S", 0.01)
    pulse, seen = Pulse(), []
    working = turns.Turns(pulse, Verdicts(suspects=suspects)).working

    def other():
        with working(1, "ica", 0, 7):
            seen.extend((call.task, call.rows) for call in pulse.under_way())

    with working(1, "pca", 0):
        (thread := threading.Thread(target=other)).start()
        thread.join(0.2 if suspects else 60)
    thread.join()
    assert seen == [(TASK, 0)] * (not suspects) + [(b"1 ica 0", 7)]
    assert not pulse.under_way()
