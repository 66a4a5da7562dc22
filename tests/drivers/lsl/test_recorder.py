"""Layouts and times, from descriptions and stamps whose truth is known. No LSL is needed."""

import numpy as np
import pytest

from benchside.drivers.lsl.description import Description
from benchside.drivers.lsl.recorder import Recorder
from benchside.drivers.lsl.settings import LSLSettings
from benchside.streams import BenchsideError, Block, Status
from benchside.testing.drivers import TrialOutlet

OFFSET_NS = 1_800_000_000 * 10**9


def describe(form="float32", count=1, rate_hz=0, kind="EEG", channels=()):
    listed = "".join(
        f"<channel><label>{label}</label><unit>{unit}</unit></channel>" for label, unit in channels
    )
    return Description(
        f"<info><name>amp</name><type>{kind}</type><channel_count>{count}</channel_count>"
        f"<channel_format>{form}</channel_format><source_id/><nominal_srate>{rate_hz}"
        f"</nominal_srate><uid>1</uid><hostname>pc</hostname>"
        f"<desc><channels>{listed}</channels></desc></info>"
    )


def record(stream, samples, stamps_s, chunk=10, offset_ns=OFFSET_NS, arrivals_s=None, **settings):
    class Clock:
        def now_ns(self):
            return OFFSET_NS + round((stamps_s if arrivals_s is None else arrivals_s)[last] * 1e9)

    out = TrialOutlet()
    out.clock = Clock()
    recorder = Recorder(LSLSettings(**settings), stream, out)
    for start in range(0, len(stamps_s), chunk):
        rows, last = slice(start, start + chunk), min(start + chunk, len(stamps_s)) - 1
        recorder.add(np.asarray(samples)[rows], np.asarray(stamps_s, float)[rows], offset_ns)
    recorder.flush()
    out.close()
    return out


def errors_s(out, true_s):
    rows = Block.concatenate([segment.block for segment in out.segments])
    assert rows["samples"][:, 0].tolist() == list(range(len(true_s)))
    assert (np.diff(rows["time"]) >= 0).all()
    return np.abs((rows["time"] - OFFSET_NS) / 1e9 - true_s)


def sampled(true_s, stamps_s, rate_hz, **options):
    numbers = np.arange(len(true_s))[:, np.newaxis]
    return record(describe("int32", rate_hz=rate_hz), numbers, stamps_s, **options)


def jittered(true_s, chunk, jitter_s):
    noise_s = np.random.default_rng(0).normal(0, jitter_s, -(-len(true_s) // chunk))
    return true_s + np.repeat(noise_s, chunk)[: len(true_s)]


@pytest.mark.parametrize(
    ("nominal_hz", "true_hz", "chunk"), [(1000, 1000.2, 32), (60, 59.7, 1), (200, 120, 4)]
)
def test_jitter_is_taken_out_at_the_devices_true_rate(nominal_hz, true_hz, chunk):
    true_s = 100 + np.arange(round(40 * true_hz)) / true_hz
    stamps_s = jittered(true_s, chunk, 0.003)
    out = sampled(true_s, stamps_s, nominal_hz, chunk=chunk)
    assert not out.events
    assert errors_s(out, true_s)[len(true_s) // 4 :].max() < 0.001
    np.testing.assert_allclose(out.segments[0]["lsl_time"] / 1e9, stamps_s, rtol=0, atol=1e-9)


def test_a_chunk_that_was_stamped_late_is_no_gap():
    true_s = 100 + np.arange(5000) / 500
    stamps_s = true_s.copy()
    stamps_s[3000:3050] += 0.08
    out = sampled(true_s, stamps_s, 500)
    assert not out.events
    assert errors_s(out, true_s).max() < 1e-6


@pytest.mark.parametrize(("lost", "jitter_s"), [(1, 0), (25, 0.002), (1500, 0.002)])
def test_lost_samples_are_marked_and_not_smoothed_over(lost, jitter_s):
    true_s = 100 + np.delete(np.arange(8000), slice(3003, 3003 + lost)) / 500
    out = sampled(true_s, jittered(true_s, 10, jitter_s), 500)
    assert errors_s(out, true_s).max() < 1e-6 + jitter_s
    if lost < 500:
        assert len(out.segments) == len(out.messages("gap")) == 1
    else:
        assert (out.segments[0].rows, out.segments[0].status) == (3003, Status.OUTAGE)


def test_without_dejittering_stamps_are_only_kept_from_going_back():
    out = sampled(np.zeros(3), [5.0, 4.9, 5.2], 500, dejitter=False)
    assert errors_s(out, np.array([5.0, 5.0, 5.2])).max() < 1e-6


@pytest.mark.parametrize(
    ("epoch_s", "offset_ns"), [(1.8e9, OFFSET_NS), (-900, OFFSET_NS), (3, None)]
)
def test_stamps_by_another_clock_are_placed_by_their_arrival(epoch_s, offset_ns):
    true_s = 1000 + np.arange(1000) / 500
    out = sampled(true_s, true_s + epoch_s, 500, offset_ns=offset_ns, arrivals_s=true_s + 0.002)
    assert errors_s(out, true_s).max() < 0.0021
    assert len(out.messages("clock")) == 1


def test_a_marker_that_waited_out_a_long_outage_keeps_its_time():
    stamps_s = np.array([10.0, 20.0])
    out = record(describe(), [[0], [1]], stamps_s, chunk=1, arrivals_s=[10, 2000])
    assert errors_s(out, stamps_s).max() < 1e-6


def test_channels_keep_their_labels_and_units_and_some_get_fields():
    stream = describe(count=4, channels=[("L X", "deg"), ("pupil&#01;", "mm"), ("R X", "deg")])
    out = record(stream, [[1, 2, 3, 4]], [1], channels={"left": "L X", "right": 3})
    (segment,) = out.segments
    assert [segment[name].tolist() for name in ("left", "right", "samples")] == [[1], [3], [[2, 4]]]
    assert segment.layout.fields["right"].unit == "deg"
    assert (list(segment["channel"]), list(segment["channel_unit"])) == (["pupil", "4"], ["mm", ""])
    assert "<label>R X</label>" in segment["lsl_desc"].item()
    assert "rate_hz" not in segment.layout.attributes


@pytest.mark.parametrize(
    ("channel", "message"),
    [("Fz", "several channels"), ("Cz", 'Did you mean "cz"'), (4, "only 3 channels")],
)
def test_a_channel_that_cannot_be_found_is_named(channel, message):
    stream = describe(count=3, channels=[("Fz", ""), ("Fz", ""), ("cz", "")])
    with pytest.raises(BenchsideError, match=message):
        record(stream, [[1, 2, 3]], [1], channels={"x": channel})


@pytest.mark.parametrize(
    ("stream", "sample", "row"),
    [
        (describe("string"), np.array([b"caf\xe9"], object), {"label": "caf\\xe9"}),
        (describe("string", 2), np.array([b"a", b""], object), {"label": "a", "label_2": ""}),
        (describe("int16"), np.int16([7]), {"label": "7", "code": 7}),
        (describe(kind="Markers"), np.float32([10]), {"label": "10", "code": 10}),
        (
            describe(count=2, kind="Markers"),
            np.float32([1.5, 2]),
            {"label": "1.5", "samples": [1.5, 2]},
        ),
        (describe(kind="HeartRate"), np.float32([61]), {"samples": [61]}),
    ],
)
def test_markers_of_any_format_have_a_label(stream, sample, row):
    block = record(stream, [sample], [1]).segments[0].block.replace("time", "lsl_time")
    assert {name: values.tolist()[0] for name, values in block.items()} == row
