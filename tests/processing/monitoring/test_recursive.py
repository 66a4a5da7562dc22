import numpy as np
import pytest
from scipy.linalg import subspace_angles

from benchside.processing.monitoring.recursive import RecursiveICA, RecursivePCA


@pytest.mark.parametrize("forgetting", [1, 0.99])
@pytest.mark.parametrize(("width", "tolerance"), [(8, 1e-9), (200, 1e-3)])
def test_pca_is_that_of_the_weighted_rows(forgetting, width, tolerance):
    rng = np.random.default_rng(0)
    rows = 50 + rng.normal(size=(600, 3)) * [5, 3, 2] @ rng.normal(size=(3, width))
    rows += 0.1 * rng.normal(size=rows.shape)
    pca = RecursivePCA(3, forgetting)
    for batch in np.split(rows, [1, 40, 41, 300, 350]):
        pca.partial_fit(batch)
    weights = forgetting ** np.arange(len(rows))[::-1]
    values, vectors = np.linalg.eigh(np.cov(rows.T, aweights=weights, bias=True))
    np.testing.assert_allclose(pca.mean_, np.average(rows, 0, weights))
    np.testing.assert_allclose(pca.explained_variance_, values[:-4:-1], tolerance)
    assert subspace_angles(pca.components_.T, vectors[:, -3:]).max() < tolerance


def test_ica_follows_a_mixing_that_turns_and_keeps_its_sources_in_place():
    rng = np.random.default_rng(0)
    first, last = rng.normal(size=(2, 2, 20))
    ica = RecursiveICA(pca := RecursivePCA(2, 0.995))
    agreement = []
    for share in np.linspace(0, 1, 200):
        sources = rng.uniform(-1, 1, (50, 2))
        rows = sources @ ((1 - share) * first + share * last)
        pca.partial_fit(rows)
        agreement.append(np.corrcoef(ica.partial_fit(rows).transform(rows).T, sources.T)[:2, 2:])
    settled = np.array(agreement[10:])
    pairing = np.round(settled[0])
    assert np.abs(pairing).sum() == 2
    assert (settled * pairing).sum(axis=2).min() > 0.95
