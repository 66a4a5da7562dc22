import numpy as np
import pytest

from benchmarks.raman_chain import spectra
from benchside.processing.spectra.preparation import Preparation, Preparer

AXIS = np.linspace(200, 1800, 801)


@pytest.mark.parametrize(("shift", "stays"), [(520, True), (1332, True), (900, False)])
def test_a_model_keeps_the_narrow_lines_that_cleaning_keeps(shift, stays):
    counts = np.random.default_rng(0).normal(1000, 10, (12, len(AXIS)))
    counts[10, np.equal(AXIS, shift)] += 400
    segment = spectra(counts, AXIS)
    preparer = Preparer(Preparation({}, AXIS, "1/cm"), segment.layout, "model.h5")
    assert (preparer.transform(segment.block)["spectra"][10].max() > 300) == stays
