"""Each template's file, in programs that know nothing of Benchside."""

import importlib.util
import os
import shutil
import subprocess

import h5py
import numpy as np
import pytest
import silx.io
from silx.io import nxdata

from benchside.recording import open_run
from tests.recording.making import command

PLOTS = {
    "raman": ("intensity", [None, "spectral_axis"]),
    "histology": ("image", ["time", None, None, None]),
    "vergence": ("left", ["time"]),
}


@pytest.fixture(scope="module", params=PLOTS)
def made(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    (inputs := folder / "inputs").mkdir()
    if request.param == "raman":
        command("simulate", "hr800", inputs, "--points", 60)
    elif request.param == "histology":
        command("simulate", "camera", inputs, "--count", 2, "--interval", 0, "--size", "96x64")
    else:
        write_steps(inputs / "steps.csv")
    assert command("analyze", inputs, "-o", folder / "run.h5").exit_code == 0
    return request.param, folder / "run.h5"


def write_steps(path):
    """Thirty steps of 4°, which is enough for components."""
    rng, seconds = np.random.default_rng(0), np.arange(600) / 200
    rises = [np.clip(seconds - 0.7, 0, None) / rng.uniform(0.12, 0.2) for _ in range(30)]
    eye = np.concatenate([2 - 2 * (1 + rise) * np.exp(-rise) for rise in rises])
    eye *= np.tile(np.clip((3 - seconds) / 0.4, 0, 1), 30)
    eye += rng.normal(0, 0.005, len(eye))
    trigger = np.tile((seconds >= 0.5) & (seconds < 1), 30)
    table = np.column_stack([np.arange(len(eye)) / 200, eye, -eye, trigger])
    np.savetxt(path, table, "%.4f", ",", header="time,left,right,trigger", comments="")


def test_silx_finds_the_default_plot_and_each_segment_s(made):
    template, path = made
    with silx.io.open(str(path)) as file:
        plot = nxdata.get_default(file)
        assert (plot.signal_dataset_name, plot.axes_dataset_names) == PLOTS[template]
        if template == "histology":
            assert plot.interpretation == "rgb-image"
        for stream in file["entry"].values():
            if "default" in stream.attrs:
                assert nxdata.get_default(stream).is_valid, stream.name


def test_xarray_reads_every_segment_with_its_axes(made, missing):
    if not importlib.util.find_spec("xarray"):
        missing("needs the extra `tables`")
    import xarray as xr

    _, path = made
    with open_run(path) as run, xr.open_datatree(path, engine="h5netcdf") as tree:
        for stream in run:
            for number, segment in enumerate(run[stream], 1):
                found = tree[f"entry/{stream}/segment_{number:04}"]
                for name, column in segment.layout.fields.items():
                    np.testing.assert_array_equal(found[name], segment[name])
                    assert found[name].attrs.get("units", "") == column.unit
                    assert {axis for axis in column.axes if axis} <= set(found[name].coords)
                    assert found[name].dims[0] in ("time", "index.row")


@pytest.mark.heavy
def test_h5dump_reads_all_of_it_with_no_plug_in(made, missing):
    if not shutil.which("h5dump"):
        missing("needs Debian's hdf5-tools")
    _, path = made
    done = subprocess.run(
        ["h5dump", path],
        env=os.environ | {"HDF5_PLUGIN_PRELOAD": "::"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    kinds = []
    with h5py.File(path) as file:
        file.visititems(lambda _, node: kinds.append(type(node)))
    assert done.stdout.count(b' DATASET "') == kinds.count(h5py.Dataset) > 20
