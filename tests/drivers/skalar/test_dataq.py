from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from benchside.drivers.skalar.dataq import DataqDecoder
from benchside.drivers.skalar.lowpass import Decimator
from benchside.drivers.skalar.settings import SkalarSettings
from benchside.simulators.skalar.adc import Dataq
from benchside.simulators.skalar.model import DualMode
from benchside.simulators.skalar.tracker import Signals
from benchside.streams import BenchsideError

MODELS = ["1100", "1110", "2108"]
SIGNALS = Signals.of(DualMode().session(2, blinks=1, saccades=1))


def decoder_for(model, **settings):
    return DataqDecoder(SkalarSettings(protocol="dataq", **settings), model)


@cache
def scans_of(model):
    adc = Dataq(SIGNALS, model)
    adc.hear("\r".join([*decoder_for(model).commands, "start\r"]).encode())
    return adc.encode(np.arange(len(SIGNALS) * adc.rate_hz // 200) * 200 / adc.rate_hz)


def decode(model, data, chunk_bytes):
    decoder, parts, error = decoder_for(model), [], None
    try:
        for start in range(0, len(data), chunk_bytes):
            for rows in decoder.decode(data[start : start + chunk_bytes]):
                parts.append(rows)
    except BenchsideError as raised:
        error = str(raised)
    return np.concatenate([*parts, decoder.flush()]), error


def test_the_rate_is_set_as_each_model_allows():
    assert {"srate 6000", "dec 50", "slist 2 8"} <= set(decoder_for("2108").commands)
    assert decoder_for("1100").commands == [
        "encode 0", "ps 0", "slist 0 0", "slist 1 1", "srate 60000"
    ]  # fmt: skip
    assert [decoder_for(model, rate_hz=500).rate_hz for model in MODELS] == [500] * 3


@pytest.mark.parametrize(
    ("model", "scan"),
    [("1100", "0140 00c0"), ("1110", "0040 00c0 0001"), ("2108", "0040 00c0 0001")],
)
@pytest.mark.parametrize("echo", [b"", b"start\r"])
def test_words_become_volts_and_a_trigger(model, scan, echo):
    rows, _ = decode(model, echo + bytes.fromhex(scan) * 100, 5)
    assert rows.tolist() == [[5, -5, 1]] * (100 if model == "2108" else 20)


@pytest.mark.parametrize("model", MODELS)
def test_a_session_comes_out_the_same_however_its_bytes_are_cut(model):
    data = b"".join(scans_of(model))
    (whole, error), (cut, _) = decode(model, data, len(data)), decode(model, data, 101)
    assert error is None
    np.testing.assert_array_equal(whole, cut)
    np.testing.assert_array_equal(whole[:, 2], SIGNALS.channels["trigger"])
    assert np.median(np.abs(whole[:, 0] - SIGNALS.channels["left"])) < 0.004


@given(st.sampled_from(MODELS), st.lists(st.integers(0, 3000), max_size=30))
def test_any_split_of_the_bytes_gives_the_same_rows(model, cuts):
    data, decoder = b"start\r" + b"".join(scans_of(model)[:500]), decoder_for(model)
    pieces = (data[start:end] for start, end in pairwise([0, *sorted(cuts), len(data)]))
    parts = [rows for piece in pieces for rows in decoder.decode(piece)]
    whole, _ = decode(model, data, len(data))
    np.testing.assert_array_equal(np.concatenate([*parts, decoder.flush()]), whole)


@pytest.mark.parametrize("model", MODELS)
def test_no_shifted_sample_gets_through(model):
    scans = scans_of(model)
    data = b"".join(scans)
    truth, _ = decode(model, data, len(data))
    random = np.random.default_rng(0)
    for _ in range(40):
        at, lost = random.integers([1000, 1], [len(data) - 1000, len(scans[0])])
        rows, error = decode(model, data[:at] + data[at + lost :], 400)
        assert "were lost" in error
        assert 0 <= at / len(data) * len(truth) - len(rows) + 1 < 9
        # The filter's last outputs lack their future.
        np.testing.assert_array_equal(rows[:-6], truth[: len(rows) - 6])


def test_bits_that_a_device_turns_out_to_use_raise_no_doubt():
    words = np.random.default_rng(0).integers(900, 1000, (500, 2))
    assert decode("1100", words.astype("<i2").tobytes(), 64)[1] is None


def test_an_overflow_keeps_the_samples_before_it():
    rows, error = decode("2108", b"".join(scans_of("2108")[:300]) + b"stop 01", 4096)
    assert len(rows) == 300
    assert "overflowed" in error


def test_an_input_that_the_model_lacks_is_refused():
    with pytest.raises(BenchsideError, match="inputs 0 to 3"):
        decoder_for("1100", channels={"left": 0, "right": 5})


def test_decimation_equals_a_zero_phase_filter_and_keeps_short_pulses():
    rows = np.zeros((1000, 2))
    rows[:, 0] = np.random.default_rng(0).integers(-1000, 1000, 1000)
    rows[502, 1] = 1
    output = Decimator(5, [0]).flush(rows)
    expected = signal.resample_poly(rows[:, 0], 1, 5, window=signal.firwin(61, 80, fs=1000))
    np.testing.assert_allclose(output[6:-6, 0], expected[6:-6], atol=0.01)
    assert np.flatnonzero(output[:, 1]).tolist() == [101]
