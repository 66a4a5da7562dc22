import importlib.util
import sys
import tracemalloc

import numpy as np
import pytest

from benchside.recording import open_run
from benchside.streams import BenchsideError, Block, Column, Layout, Segment, Status
from tests.recording.making import MOLAR, NOON_NS, command, format_1, run_file, scan


@pytest.fixture
def tables(missing):
    if not all(map(importlib.util.find_spec, ("pandas", "xarray"))):
        missing("needs the extra `tables`")


@pytest.fixture(scope="module")
def molar(tmp_path_factory):
    with open_run(format_1(tmp_path_factory.mktemp("lab")) / MOLAR) as run:
        yield run


def volts(values, first_ns, unit="V"):
    layout = Layout({"volts": Column("float32", unit=unit)}, continuous=True)
    block = Block(volts=values, time=NOON_NS + first_ns + np.arange(len(values)))
    return Segment(layout, block, Status.OUTAGE, "Unplugged.")


@pytest.mark.parametrize(
    "key",
    [
        *np.s_[3, -1, 2:30:7, ::-1, 5:5, (..., 4), (2, 3), ()],
        *np.s_[[5, 2, 5], [], ([3, 1], [7, 9]), (slice(3), [9, 2]), (4, slice(None, None, -1))],
        np.arange(40) % 3 == 0,
        (None, 2),
    ],
    ids=str,
)
def test_a_lazy_array_indexes_as_numpy_does(molar, key):
    segment = molar["raman"][0]
    assert type(segment["intensity"]) is np.ndarray
    found = segment.lazy("intensity")[key]
    np.testing.assert_array_equal(found, segment["intensity"][key], strict=True)


def test_a_lazy_array_reads_only_what_is_asked_for_and_only_while_open(tmp_path):
    path = run_file(tmp_path / "run.h5", data=[scan(1000, x=np.arange(2000))])
    with open_run(path) as run:
        lazy = run["data"][0].lazy("intensity")
        tracemalloc.start()
        assert lazy[[1999, 0], 5].tolist() == [1999006, 6]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < np.asarray(lazy).nbytes / 50
    with pytest.raises(BenchsideError, match="closed"):
        lazy[0]


def test_a_table_has_a_column_for_each_value(molar, tables):
    segment = molar["tissue"][0]
    table = segment.to_pandas()
    assert table["label"].tolist() == segment["label"].tolist()
    dentin = segment["classes"].tolist().index("dentin")
    np.testing.assert_array_equal(
        table["probabilities[dentin]"], segment["probabilities"][:, dentin]
    )
    assert table["time"][0].value == segment["time"][0]
    assert table.attrs["units"]["x"] == "µm"
    assert list(molar["pca"][0].to_pandas("x", "scores")) == ["x", *(f"scores[{n}]" for n in "123")]
    assert "file" in molar["camera"].to_pandas()
    assert molar["camera"].to_pandas().shape == (2, 7)


def test_a_stream_is_one_table(tmp_path, tables):
    probe = [volts([1, 2], 0), volts([], 5), volts([3], 10)]
    path = run_file(tmp_path / "run.h5", probe=probe, mixed=[probe[0], volts([3], 10, "mV")])
    with open_run(path) as run:
        table = run["probe"].to_pandas()
        assert table[["segment", "volts"]].to_numpy().tolist() == [[1, 1], [1, 2], [3, 3]]
        assert str(table["time"][2]) == "2027-01-15 12:00:00.000000010+00:00"
        assert run["marks"].to_pandas().empty
        with pytest.raises(BenchsideError, match="in V, but in mV in segment 2"):
            run["mixed"].to_pandas()


def test_a_dataset_has_axes_and_units(molar, tables):
    pca = molar["pca"][0].to_xarray()
    assert pca["loadings"].dims == ("loadings_0", "spectral_axis")
    assert pca["spectral_axis"].attrs["units"] == "1/cm"
    assert set(pca["scores"].coords) == {"x", "y", "time"}
    eye = molar["eye"][0].to_xarray("left")
    assert (list(eye), eye["left"].dims, eye.attrs["status"]) == (["left"], ("time",), "outage")
    np.testing.assert_array_equal(eye["time"].astype("int64"), molar["eye"][0]["time"])


def test_a_map_is_a_dataset_on_its_grid(tmp_path, tables):
    path = run_file(tmp_path / "run.h5", data=[scan(x=[0.1, 0.4, 0.4], y=[0, 0, 0.7])])
    with open_run(path) as run:
        [segment] = run["data"]
        found = segment.to_xarray(grid=segment.grid())
    assert found["intensity"].dims == ("y", "x", "shift")
    assert found["intensity"].sel(x=0.4, y=0.7, shift=401.5) == 2002
    assert found["time"].isnull().to_numpy().tolist() == [[False, False], [True, False]]
    assert found["x"].attrs["units"] == "µm"


def test_every_stream_becomes_a_dataset_that_can_be_saved(molar, tables, tmp_path):
    for stream in molar:
        for segment in molar[stream]:
            dataset = segment.to_xarray()
            assert set(dataset.variables) == set(segment)
            dataset.to_netcdf(tmp_path / f"{stream}.nc", engine="h5netcdf")


def test_a_missing_extra_is_named(molar, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(BenchsideError, match=r"benchside\[tables\]"):
        molar["eye"].to_pandas()


def test_nanoseconds_that_are_no_dates_stay_numbers(tables, tmp_path):
    layout = Layout({"exposure": Column("int64", unit="ns")})
    path = run_file(tmp_path / "run.h5", shots=[Segment(layout, Block(exposure=[1500]))])
    with open_run(path) as run:
        table, dataset = run["shots"].to_pandas(), run["shots"][0].to_xarray()
    assert (table["exposure"].tolist(), table.attrs["units"]) == ([1500], {"exposure": "ns"})
    assert (dataset["exposure"].item(), dataset["exposure"].units) == (1500, "ns")
    assert dataset["time"].dtype.kind == "M"
    command("export", path)
    assert (tmp_path / "run" / "shots.csv").read_text("utf-8-sig").split()[-1][:7] == "1,1500,"
