import numpy as np

from benchside.client.offsets import MOST_READINGS, Reading, RemoteClock, Timebase

SECOND = 10**9
EPOCH_NS = 1_800_000_000 * SECOND


def test_the_truth_stays_within_the_error_on_a_lopsided_link_with_drift():
    random, clock, errors = np.random.default_rng(0), RemoteClock(), []
    for asked_ns in range(0, 600 * SECOND, SECOND // 4):
        there_ns, back_ns = 10**5 + random.exponential([10**5, 2 * 10**6]).astype(int)
        read_ns = asked_ns + int(there_ns)
        their_ns = EPOCH_NS + round(read_ns * (1 + 40e-6))
        clock.compare(1, Reading.of(asked_ns, their_ns, read_ns + int(back_ns)))
        errors.append(abs(clock.reading.our_ns - read_ns))
        assert errors[-1] <= clock.reading.error_ns
    assert np.median(errors) < 0.2e6  # Half of a single round trip would be out by 0.7 ms.


def test_a_clock_that_was_set_is_believed_but_the_present_never_goes_back():
    clock = RemoteClock()
    clock.compare(1, Reading.of(0, EPOCH_NS, 100))
    before_ns = clock.now_ns()
    clock.compare(1, Reading.of(1000, EPOCH_NS - 60 * SECOND, 1100))
    assert clock.reading.our_ns == 1050
    assert clock.now_ns() == before_ns


def test_weeks_of_readings_take_little_room_and_the_first_is_kept():
    timebase = Timebase(Reading(EPOCH_NS, 0, 0))
    for second in range(1, 3 * MOST_READINGS):
        timebase.add(Reading(EPOCH_NS + second * SECOND, second * 1000, 0))
    assert len(timebase.readings) <= MOST_READINGS
    seconds = np.arange(0, 3 * MOST_READINGS, 7)
    converted = timebase.convert(EPOCH_NS + seconds * SECOND)
    np.testing.assert_array_equal(converted, EPOCH_NS + seconds * (SECOND + 1000))


def test_a_step_is_not_taken_for_drift():
    timebase = Timebase(Reading(EPOCH_NS, 0, 1000))
    timebase.add(Reading(EPOCH_NS + 100 * SECOND, 5 * SECOND, 1000))
    assert np.diff(timebase.convert(EPOCH_NS + np.array([10, 11]) * SECOND)).tolist() == [SECOND]
