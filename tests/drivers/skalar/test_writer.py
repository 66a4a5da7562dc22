"""Timing and health, with made-up arrivals so that nothing depends on this computer's load."""

import numpy as np
import pytest

from benchside.drivers.skalar.notices import Notices
from benchside.drivers.skalar.settings import SkalarSettings
from benchside.drivers.skalar.text import TextDecoder
from benchside.drivers.skalar.writer import SegmentWriter
from benchside.streams import MemoryOutlet, Status

START_NS = 1_700_000_000 * 10**9


def record(taken_s, *, burst_s=0.016, stall=(0, 0), left=None, seed=0, **settings):
    """Every third burst is read, a little late and now and then very late; none in `stall`."""
    random = np.random.default_rng(seed)
    rows = random.normal(0, 0.1, (len(taken_s), 3))
    if left is not None:
        rows[:, 0] = left
    settings, out = SkalarSettings(**settings), MemoryOutlet()
    decoder = TextDecoder(settings)
    decoder.hides_losses = settings.protocol == "dataq"
    writer = SegmentWriter(settings, decoder, "COM3", out, Notices(out))
    done, now_s = 0, 0
    for sent_s in np.arange(random.uniform(0, burst_s), taken_s[-1] + 0.1, 3 * burst_s):
        if stall[0] < sent_s < stall[1] or sent_s < now_s:
            continue
        now_s = sent_s + 0.002 + random.uniform(0, 0.001) + 0.05 * (random.random() < 0.02)
        count = np.searchsorted(taken_s, sent_s)
        if count > done:
            writer.add(rows[done:count])
            writer.arrived(START_NS + round(now_s * 1e9))
        done = count
    writer.end_stretch(Status.STOPPED, "")
    return out


def error_s(out, taken_s):
    times = np.concatenate([segment["time"] for segment in out.segments])
    error = (times - START_NS) / 1e9 - taken_s
    return np.abs(error - np.median(error)).max()


@pytest.mark.parametrize(("ppm", "minutes"), [(100, 10), (-100, 1), (0, 1), (5000, 1), (-5000, 1)])
def test_times_are_within_2_ms_despite_drift_and_bursts(ppm, minutes):
    taken_s = np.arange(minutes * 12_000) / (200 * (1 + ppm * 1e-6))
    out = record(taken_s)
    assert [segment.layout.attributes["rate_hz"] for segment in out.segments] == [200]
    assert error_s(out, taken_s) < 0.002
    assert not out.events


def test_times_follow_a_clock_that_changes_as_it_warms_up():
    ppm = np.linspace(-30, 30, 30 * 12_000)
    taken_s = np.cumsum(1 / (200 * (1 + ppm * 1e-6)))
    assert error_s(record(taken_s), taken_s) < 0.002


def test_a_stalled_computer_neither_breaks_nor_bends_the_times():
    taken_s = np.arange(4000) / 200
    out = record(taken_s, stall=(5, 9))
    assert len(out.segments) == 1
    assert error_s(out, taken_s) < 0.002


def test_samples_lost_unseen_end_the_segment_where_they_were_lost():
    taken_s = np.delete(np.arange(4000), slice(2000, 2256)) / 200
    out = record(taken_s)
    assert [(s.rows, s.status) for s in out.segments] == [(2000, "outage"), (1744, "stopped")]
    assert error_s(out, taken_s) < 0.002


@pytest.mark.parametrize("lost", [0, 1, 6])
def test_from_a_dataq_even_one_lost_sample_shows_in_the_timing(lost):
    taken_s = np.delete(np.arange(12_000), slice(5000, 5000 + lost)) / 200.02
    out = record(taken_s, protocol="dataq")
    assert [segment.status for segment in out.segments] == ["outage"] * bool(lost) + ["stopped"]
    assert not lost or 5000 < out.segments[0].rows < 5830


@pytest.mark.parametrize("rate_hz", [60, 250, 256, 500, 1000])
def test_a_boards_rate_is_measured(rate_hz):
    taken_s = np.arange(5 * rate_hz) / rate_hz
    out = record(taken_s, burst_s=0.007)
    assert out.segments[0].layout.attributes["rate_hz"] == rate_hz
    assert error_s(out, taken_s) < 0.002


def test_a_rate_that_is_set_wrong_is_reported_once():
    out = record(np.arange(5000) / 500, rate_hz=200)
    (event,) = out.events
    assert "arrive at 500 Hz but are timed at 200 Hz" in event.message
    assert event.message in out.detail


def test_a_fast_playback_keeps_the_recordings_own_time():
    out = record(np.arange(20_000) / 5000, rate_hz=200)
    assert set(np.diff(out.segments[0]["time"])) == {5_000_000}
    assert [event.level for event in out.events] == ["info"]


@pytest.mark.parametrize(
    ("left", "fault"),
    [
        (0.0, "flat at 0 V"),
        (1.2 + np.arange(2000) % 2 * 0.0003, "flat at 1.2 V"),
        (9.9997, "railed at 10 V"),
        (np.minimum(4.2, 4.3 + 0.2 * np.sin(np.arange(2000) / 9)), "railed at 4.2 V"),
    ],
)
def test_a_dead_channel_is_reported_once_and_stays_in_the_status(left, fault):
    out = record(np.arange(2000) / 200, left=left)
    (event,) = out.events
    assert f"The left channel is {fault}" in event.message
    assert "left channel is" in out.detail


def test_a_channel_that_recovers_leaves_the_status():
    left = np.r_[np.zeros(600), 512 + (np.arange(1400) % 3 == 0)]
    out = record(np.arange(2000) / 200, left=left, unit="counts")
    assert len(out.events) == 1
    assert "channel" not in out.detail
