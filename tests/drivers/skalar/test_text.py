from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchside.drivers.skalar.decoder import Gap
from benchside.drivers.skalar.settings import SkalarSettings
from benchside.drivers.skalar.text import TextDecoder

NAN = np.nan


def lines(counters):
    return b"".join(b"%d,%d.125,-0.500,0\r\n" % (counter, n) for n, counter in counters)


def counted(numbers, wrap=2**32):
    return lines((n, n % wrap) for n in numbers)


def decode(*chunks, **settings):
    """The whole part of `left`, with "gap" for a gap."""
    decoder = TextDecoder(SkalarSettings(**settings))
    parts = [part for chunk in chunks for part in decoder.decode(chunk)] + [decoder.flush()]
    values = [["gap"] if isinstance(part, Gap) else np.floor(part[:, 0]) for part in parts]
    return ["lost" if value != value else value for part in values for value in part]


@given(st.lists(st.integers(0, 700), max_size=12))
def test_how_the_bytes_are_cut_changes_nothing(cuts):
    data = b"34,9.125,-0.500,0\r\nready\r\n" + counted([*range(10), *range(12, 30)])
    edges = [0, *sorted(cuts), len(data)]
    chunks = [data[start:stop] for start, stop in pairwise(edges)]
    assert decode(*chunks) == [*range(10), "lost", "lost", *range(12, 30)]


@pytest.mark.parametrize("wrap", [100, 256, 1000, 1024])
def test_samples_lost_as_the_counter_wraps_are_counted(wrap):
    numbers = [n for n in range(wrap - 9, wrap + 9) if n not in (wrap - 1, wrap)]
    assert decode(counted(numbers, wrap)) == [*numbers[:8], "lost", "lost", *numbers[8:]]


def test_a_signed_counter_wraps_too():
    assert decode(lines(enumerate([32766, 32767, -32768, -32767]))) == [0, 1, 2, 3]


def test_an_odd_wrap_is_a_gap_until_it_is_set():
    data = counted(range(197, 203), 200)
    assert decode(data) == [197, 198, 199, "gap", 200, 201, 202]
    assert decode(data, counter_wrap=200) == [*range(197, 203)]


def test_a_board_that_restarts_leaves_a_gap_and_not_invented_rows():
    data = counted(range(700, 703)) + b"ready\r\n" + counted(range(3))
    assert decode(data) == [700, 701, 702, "gap", 0, 1, 2]


@pytest.mark.parametrize(
    "damaged",
    [
        b"30,300.125,-0.500,0\r\n",
        b"390,300.125,-0.500,0\r\n",
        b"300,300125,-0.500,0\r\n",
        b"300,300.15,-0.500,0\r\n",
        b"300,300.125-0.500,0\r\n",
        b"300,300.1\xf35,-0.500,0\r\n",
        b"300,300.125,-0.500,\r\n",
        b"300,1e99,-0.500,0\r\n",
    ],
)
def test_a_damaged_line_is_one_lost_sample(damaged):
    values = decode(counted(range(300)) + damaged + counted(range(301, 305)))
    assert values == [*range(300), "lost", *range(301, 305)]


def noisy(level, style):
    values = level * (1 + np.random.default_rng(0).normal(0, 0.004, 200))
    return [style % value for value in values]


def left_of(texts):
    decoder = TextDecoder(SkalarSettings(columns=["counter", "right", "left"]))
    data = b"".join(b"%d,0,%b\n" % line for line in enumerate(texts))
    return np.vstack([*decoder.decode(data), decoder.flush()])[:, 1]


@pytest.mark.parametrize(
    ("level", "style", "at"),
    [(-0.4, b"%.4f", 0), (12.5, b"%.2f", 0), (-12.5, b"%.2f", 2), (512, b"%d", 0), (512, b"%d", 2)],
)
def test_a_number_that_lost_its_sign_or_a_digit_is_one_lost_sample(level, style, at):
    texts = noisy(level, style)
    expected = np.array(texts, float)
    texts[100], expected[100] = texts[100][:at] + texts[100][at + 1 :], NAN
    np.testing.assert_array_equal(left_of(texts), expected)


@pytest.mark.parametrize(
    "rest", [[b"3.1000", b"-0.4000"], [b"0.4000", b"0.4010"], [b"0.4000"], [b"0.4000", b"nan"]]
)
def test_a_spike_or_a_jump_of_the_sensor_is_kept(rest):
    texts = noisy(-0.4, b"%.4f") + rest
    np.testing.assert_array_equal(left_of(texts), np.array(texts, float))


def test_a_format_that_changes_for_good_loses_nothing():
    data = counted(range(300)) + b"300,300,1,0\n301,301,1,0\n302,302.5,1,0\n303,303,1,0\n"
    assert decode(data) == [*range(304)]


def test_without_a_counter_the_first_line_goes_and_a_garbled_one_is_a_gap():
    data = b"0 5\n1 5\n2  5\n3 54 5\n5\t5\n6 5\n"
    assert decode(data, columns=["left", "right"], separator=" ") == [1, 2, "gap", 5, 6]


def test_columns_can_be_in_any_order_or_passed_over():
    decoder = TextDecoder(SkalarSettings(columns=["right", "", "counter", "left"], separator=";"))
    (rows,) = decoder.decode(b"1.5; A ;7;2e-1;\rnan;B;8;-3;\r")
    assert list(decoder.units) == ["right", "left"]
    np.testing.assert_array_equal(rows, [[1.5, 0.2], [NAN, -3]])


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (b"", "has power"),
        (bytes(range(256)) * 4, "baud rate is probably not 115200"),
        (b"1;2;3\n" * 9, "'1;2;3' arrive, but 'counter,left,right,trigger' is expected"),
        (counted(range(0, 500, 5)), "counter does not rise by 1"),
    ],
)
def test_bytes_that_give_no_samples_are_explained(data, advice):
    decoder = TextDecoder(SkalarSettings())
    assert not sum(len(rows) for rows in decoder.decode(data))
    assert advice in decoder.diagnosis()
