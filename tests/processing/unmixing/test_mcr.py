import numpy as np
import pytest
from pymcr.constraints import ConstraintNonneg
from pymcr.mcr import McrAR
from scipy import optimize
from sklearn.decomposition import NMF

from benchside.processing.unmixing.mcr import Unmixer, purest
from benchside.processing.unmixing.nnls import nnls
from benchside.simulators.hr800 import mixture_map

GRAINS = mixture_map(3, 80)
ROWS = np.random.default_rng(0).poisson(600 * GRAINS.abundances @ GRAINS.pure[:, ::5]).astype(float)


def assert_same_spectra(ours, peer):
    peer = peer / peer.max(axis=1, keepdims=True)
    np.testing.assert_allclose(ours, peer[(ours @ peer.T).argmax(axis=1)], atol=1e-6)


@pytest.mark.parametrize("count", [1, 3, 12, 30])
@pytest.mark.parametrize("shared", [0, 30])
def test_nnls_agrees_with_scipy(count, shared):
    rng = np.random.default_rng(count)
    components = (rng.normal(size=(count, 60)) + shared) * rng.uniform(1e-3, 1e3, (count, 1))
    rows = rng.normal(size=(200, 60)) + shared
    peer = np.array([optimize.nnls(components.T, row)[0] for row in rows])
    np.testing.assert_allclose(nnls(rows, components) @ components, peer @ components, atol=1e-6)
    assert nnls(rows, components).min() >= 0


def test_nnls_copes_with_equal_and_empty_components():
    components = np.vstack([GRAINS.pure, GRAINS.pure[:1], np.zeros(1005)])
    rows = GRAINS.abundances @ GRAINS.pure
    np.testing.assert_allclose(nnls(rows, components) @ components, rows, atol=1e-9)


def test_mcr_als_agrees_with_pymcr():
    start, positive = purest(ROWS, 3), [ConstraintNonneg()]
    peer = McrAR("NNLS", "NNLS", c_constraints=positive, st_constraints=positive, max_iter=8)
    peer.fit(ROWS, ST=start)
    ours = Unmixer(3, init=start, max_iter=peer.n_iter, tol=0).fit(ROWS)
    assert_same_spectra(ours.components_, peer.ST_)


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
def test_nmf_agrees_with_scikit_learn():
    start = purest(ROWS, 3)
    peer = NMF(3, init="custom", max_iter=30, tol=0)
    peer.fit(ROWS, W=nnls(ROWS, start), H=start.copy())
    ours = Unmixer(3, "nmf", init=start, max_iter=30, tol=0).fit(ROWS)
    assert_same_spectra(ours.components_, peer.components_)
