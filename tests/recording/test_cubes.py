import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchside.recording import open_run
from benchside.recording.grid import Grid
from benchside.streams import BenchsideError, Block, Column, Layout, Segment
from tests.recording.making import command, run_file, scan

NAN = np.nan


@pytest.fixture
def stored(tmp_path):
    runs = []

    def store(segment):
        runs.append(open_run(run_file(tmp_path / f"{len(runs)}.h5", data=[segment])))
        return runs[-1]["data"][0]

    yield store
    for run in runs:
        run.close()


def order(segment, **options):
    """Which point each cell holds."""
    return segment.cube(**options)[..., 0] // 1000


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ({"x": [0, 1, 2, 2, 1, 0], "y": [0, 0, 0, 5, 5, 5]}, [[0, 1, 2], [5, 4, 3]]),
        ({"x": [2, 2, 1, 1, 0], "y": [1, 0, 1, 0, 1]}, [[NAN, 3, 1], [4, 2, 0]]),
        ({"x": [0, 1, 3], "y": [7, 7, 7]}, [[0, 1, NAN, 2]]),
        ({"x": [0, 1, 2, 3], "y": [7, 7.01, 6.98, 7.003]}, [[0, 1, 2, 3]]),
        ({"y": [4, 2, 0]}, [[2], [1], [0]]),
        ({"elapsed": [0, 2, 4]}, [[0, 1, 2]]),
        ({"x": [6, 3, 0], "y": [0, 4, 8]}, [[0, 1, 2]]),
        ({"x": [0, 1, 0, 1], "y": [3] * 4, "z": [0, 0, 2, 2]}, [[0, 1], [2, 3]]),
        ({"x": [0, 1, 0, 1], "y": [0, 0, 1, 1], "z": [0.1, 0.4, 0.2, 0.7]}, [[0, 1], [2, 3]]),
        ({"x": [0, 1, NAN], "y": [0, 0, NAN]}, [[0, 1]]),
        ({"x": [5], "y": [5]}, [[0]]),
    ],
)
def test_each_point_lies_where_it_was_measured(stored, points, expected):
    np.testing.assert_array_equal(order(stored(scan(**points))), expected)


@settings(max_examples=150)
@given(
    st.integers(2, 30),
    st.integers(2, 30),
    st.tuples(*[st.floats(0.01, 500)] * 2),
    st.sampled_from([0, 0.01, 0.05]),
    st.integers(0, 1000),
)
def test_a_raster_is_found_in_any_order_and_through_jitter(lines, columns, steps, jitter, seed):
    rng = np.random.default_rng(seed)
    rows = rng.permutation(lines * columns)
    places = np.array(np.divmod(rows, columns)) + rng.uniform(-jitter, jitter, (2, len(rows)))
    y, x = places * np.array(steps)[:, None] - 1234.5
    grid = Grid.of({"y": y, "x": x}, rows, None)
    np.testing.assert_array_equal(grid.rows, np.arange(len(rows)).reshape(lines, columns))
    np.testing.assert_allclose(grid.steps, steps, rtol=2 * jitter + 1e-6)


def test_a_slanted_line_is_measured_along_itself(stored):
    grid = stored(scan(x=[6, 3, 0], y=[0, 4, 8])).grid()
    assert grid.names[1] == "distance"
    np.testing.assert_allclose(grid.x, [0, 5, 10], atol=1e-9)


def test_uneven_points_keep_their_coordinates(stored):
    x = [0, 1, 2.4, 3.1, 5.6]
    segment = stored(scan(x=x * 2, y=[0] * 5 + [1] * 5))
    np.testing.assert_array_equal(order(segment), np.arange(10).reshape(2, 5))
    assert (segment.grid().x.tolist(), segment.grid().steps) == (x, None)


def test_scattered_or_repeated_points_need_a_step(stored):
    x, y = np.random.default_rng(0).uniform(0, 10, (2, 500))
    scattered = stored(scan(x=x, y=y))
    with pytest.raises(BenchsideError, match=r"500 points lie on no grid\. Give a step"):
        scattered.cube()
    grid = scattered.grid(step=2)
    nearest = np.hypot(x - grid.x[2], y - grid.y[3]).argmin()
    assert order(scattered, step=2)[3, 2] == nearest
    with pytest.raises(BenchsideError, match="cells"):
        scattered.cube(step=1e-6)
    with pytest.raises(BenchsideError, match="1 of its 3 points lie where another does"):
        stored(scan(x=[0, 1, 0], y=[0, 0, 0])).cube()


def test_a_volume_gives_one_plane_at_a_time(stored):
    z, y, x = np.indices((2, 2, 2)).reshape(3, -1)
    segment = stored(scan(x=x, y=y, z=1.5 * z))
    with pytest.raises(BenchsideError, match=r"2 maps. Choose one, as with z=0.0"):
        segment.cube()
    np.testing.assert_array_equal(order(segment, z=1.5), [[4, 5], [6, 7]])


def test_whole_numbers_stay_whole_unless_a_cell_is_empty(stored):
    layout = Layout(
        {"label": Column("int16"), "name": Column("str")} | dict.fromkeys("xy", Column("int32"))
    )
    block = Block(label=[1, 2, 3, 4], name=list("abcd"), x=[0, 1, 0, 1], y=[0, 0, 1, 1])
    assert stored(Segment(layout, block)).cube().dtype == np.int16
    cut = stored(Segment(layout, block.take(slice(3))))
    np.testing.assert_array_equal(cut.cube("label"), [[1, 2], [3, NAN]])
    assert cut.cube("name").tolist() == [["a", "b"], ["c", ""]]


def test_a_real_map_with_garbled_coordinates_keeps_its_step(shared_data, tmp_path):
    source = shared_data / "raman" / "map_unmeasured_bad_coords.txt"
    command("analyze", source, "-o", tmp_path / "run.h5")
    table = np.loadtxt(source, skiprows=1)
    with open_run(tmp_path / "run.h5") as run:
        grid, cube = run["raman"][0].grid(), run["raman"][0].cube()
        np.testing.assert_array_equal(run["clusters"][0].grid().rows, grid.rows)
    np.testing.assert_allclose(grid.steps, (5.0717, 5.2555), rtol=1e-4)
    y, x, *spectrum = table[210]
    found = cube[grid.y.tolist().index(y), grid.x.tolist().index(x)]
    np.testing.assert_array_equal(found, np.float32(spectrum))
    assert np.isfinite(cube[..., 0]).sum() == table[:, 2:].any(axis=1).sum()
