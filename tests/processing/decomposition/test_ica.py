import numpy as np
import pytest
from sklearn.decomposition import FastICA

from benchside.processing.decomposition.ica import ICA


def mixture(seed):
    rng, t = np.random.default_rng(seed), np.arange(5000)
    sources = np.column_stack(
        [np.sin(t / 7), t % 31, rng.laplace(size=5000), rng.random(5000) < 0.1, rng.random(5000)]
    )
    sources = (sources - sources.mean(axis=0)) / sources.std(axis=0)
    return sources, 3 + sources @ rng.normal(size=(5, 5))


def worst_match(found, sources):
    return np.abs(found.T @ sources / len(sources)).max(axis=0).min()


@pytest.mark.parametrize("method", ["jade", "fastica"])
@pytest.mark.parametrize("seed", range(5))
def test_recovers_known_sources(method, seed):
    sources, mixed = mixture(seed)
    ica = ICA(method).fit(mixed)
    found = ica.transform(mixed)
    assert worst_match(found, sources) > 0.995
    np.testing.assert_allclose(found.T @ found / len(found), np.eye(5), atol=1e-9)
    np.testing.assert_allclose(found @ ica.mixing_.T + ica.mean_, mixed, atol=1e-9)


def test_fastica_agrees_with_scikit_learn():
    _, mixed = mixture(0)
    peer = FastICA(random_state=0, tol=1e-9).fit_transform(mixed)
    assert worst_match(ICA("fastica").fit(mixed).transform(mixed), peer) > 1 - 1e-6


def test_order_and_signs_do_not_depend_on_the_order_of_rows():
    _, mixed = mixture(1)
    np.testing.assert_allclose(ICA().fit(mixed[::-1]).mixing_, ICA().fit(mixed).mixing_, atol=1e-7)
