import numpy as np
import pytest

from benchside.streams import BenchsideError, Block, Column, Constant, Layout, MemoryOutlet

LAYOUT = Layout({"count": Column("int16"), "volts": Column("float32", (2,)), "note": Column("str")})
GOOD = {"count": [1], "volts": [[0.5, 1]], "note": ["a"]}


@pytest.fixture
def out():
    out = MemoryOutlet()
    out.open(LAYOUT)
    return out


def test_rows_are_cast_to_the_layout_and_stamped(out):
    before_ns = out.clock.now_ns()
    out.push(Block(GOOD))
    out.close()
    [segment] = out.segments
    assert [segment[name].dtype for name in segment.block] == ["int16", "float32", object, "int64"]
    assert before_ns <= segment["time"][0] <= out.clock.now_ns()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"count": [1.5]}, '"count" is int16'),
        ({"count": [70_000]}, '"count" is int16'),
        ({"count": [np.nan]}, '"count" is int16'),
        ({"count": ["1"]}, '"count" is int16'),
        ({"note": [3]}, '"note" is str'),
        ({"volts": [1.0]}, r"shape \(2,\), but got \(\)"),
        ({"extra": [1]}, "Expected the fields"),
        ({"count": [1, 2]}, "as many rows"),
        ({"time": [1.5]}, "whole nanoseconds"),
    ],
)
def test_values_that_would_be_altered_are_refused(out, change, message):
    with pytest.raises(BenchsideError, match=message):
        out.push(Block(GOOD | change))
    assert out.rows == 0


def test_time_never_decreases(out):
    out.push(Block(GOOD, time=[future := out.clock.now_ns() + 10**12]))
    with pytest.raises(BenchsideError, match="never decrease"):
        out.push(Block(GOOD, time=[future - 1]))
    out.push(Block(GOOD))
    out.close()
    assert out.segments[0]["time"].tolist() == [future, future]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Layout({"a/b": Column("int8")}),
        lambda: Layout({"a": Column("complex64")}),
        lambda: Layout({"a": Column("float32", (3,), axes=("axis",))}),
        lambda: Layout({"a": Column("float32", (3,), axes=("x",))}, {"x": Constant([1, 2])}),
        lambda: Layout({"a": Column("int8")}, {"a": Constant(1)}),
        lambda: Layout(attributes={"status": "mine"}),
    ],
)
def test_a_layout_that_no_file_could_hold_is_refused(make):
    with pytest.raises(BenchsideError):
        make()


def test_a_lone_size_or_axis_needs_no_tuple():
    assert Column("float32", 3, "V", "shift") == Column("float32", (3,), "V", ("shift",))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Column("float32", "V"), "whole numbers"),
        (lambda: Constant([1, [2, 3]]), "differ in length"),
        (lambda: Constant(1j), "complex128"),
        (lambda: Constant(np.ones([1] * 10)), "at most 8 dimensions"),
    ],
)
def test_what_no_file_could_hold_is_refused_at_once(make, message):
    with pytest.raises(BenchsideError, match=message):
        make()


def test_masked_values_become_nan_or_are_refused(out):
    out.push(Block(GOOD | {"volts": np.ma.masked_equal([[3, 9]], 9)}))
    with pytest.raises(BenchsideError, match='"count" is int16'):
        out.push(Block(GOOD | {"count": np.ma.masked_equal([9], 9)}))
    out.close()
    np.testing.assert_array_equal(out.segments[0]["volts"], [[3, np.nan]])
