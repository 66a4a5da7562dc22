import numpy as np
import pytest
from scipy.stats import ortho_group

from benchside.processing.decomposition.eigen import largest_eigenpairs

SIZE = 240
NOISE = np.random.default_rng(0).uniform(0, 1, SIZE)
SPECTRA = {
    "noise alone": NOISE,
    "over twelve decades": 10.0 ** -np.arange(0, SIZE * 3, 3).clip(0, 15),
    "of a lower rank than asked for": [5, 2],
    "a repeated value": [9, 9, 9, 4, *NOISE[4:]],
    "close pairs, as of a pattern that wraps around": np.exp(-((np.arange(SIZE) // 2 / 20) ** 2)),
    "a pair at the edge of the noise": [1.02, 1.015, 1.01, 1.01, 1.005, *NOISE[5:]],
    "all equal": np.ones(SIZE),
    "zeros": [],
}


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("turned", [True, False])
@pytest.mark.parametrize("scale", [1, 1e-180, 1e180])
def test_finds_the_values_that_the_matrix_was_made_of(name, turned, scale):
    made = np.pad(SPECTRA[name], (0, SIZE - len(SPECTRA[name])))
    turn = ortho_group.rvs(SIZE, random_state=0) if turned else np.eye(SIZE)
    matrix = turn * made @ turn.T
    values, vectors = largest_eigenpairs(scale * matrix, 5)
    values = values / scale
    np.testing.assert_allclose(values, np.sort(made)[::-1][:5], rtol=1e-9, atol=1e-13)
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(5), atol=1e-12)
    np.testing.assert_allclose(vectors @ matrix, values[:, None] * vectors, atol=1e-10)
