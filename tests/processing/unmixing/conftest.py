import numpy as np
import pytest

from benchmarks.raman_chain import run_chain, spectra
from benchside.simulators.hr800 import Conditions, band_spectrum, dentin_map
from benchside.simulators.hr800.samples import ADHESIVE, COLLAGEN, MINERAL


@pytest.fixture(scope="session")
def tooth():
    return dentin_map(seed=100, conditions=Conditions(focus=0))


@pytest.fixture(scope="session")
def chain(tooth):
    return run_chain(spectra(tooth.intensity, tooth.axis, x=tooth.x, y=tooth.y))


@pytest.fixture
def references(tmp_path):
    """Each on an axis of its own, 1,000 counts high, with fluorescence of its own."""
    folder = tmp_path / "references"
    folder.mkdir()
    for name, bands, axis, separator in (
        ("dentin.txt", MINERAL + COLLAGEN, np.arange(2000, 200, -0.9), "\t"),
        ("adhesive.csv", ADHESIVE, np.arange(100, 3200, 2.0), ","),
    ):
        counts = 1000 * band_spectrum(bands, axis) + 500 + axis / 4
        np.savetxt(folder / name, np.c_[axis, counts], "%.3f", separator)
    return folder
