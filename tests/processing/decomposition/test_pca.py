import numpy as np
import pytest
from scipy.linalg import subspace_angles

from benchside.processing.decomposition.noise import above_noise
from benchside.processing.decomposition.pca import MAX_WIDTH, PCA
from benchside.streams import BenchsideError


def low_rank(rows, width, spreads=(50, 20, 9, 4, 2), noise=0.05):
    rng = np.random.default_rng(0)
    directions = np.linalg.qr(rng.normal(size=(width, len(spreads)))).Q.T
    signal = rng.normal(size=(rows, len(spreads))) * spreads @ directions
    return 1e6 + signal + rng.normal(0, noise, (rows, width))


@pytest.mark.parametrize("method", ["exact", "nipals"])
@pytest.mark.parametrize(
    "shape", [(40, 700), (569, 1005), (400, 30), (2048, 320), (3000, 40), (20, MAX_WIDTH + 1)]
)
def test_agrees_with_batch_svd(shape, method):
    rows, pca = low_rank(*shape), PCA(5, method)
    for block in np.array_split(rows, 13):
        pca.partial_fit(block)
    _, singular, directions = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    for ours, theirs in zip(pca.components_, directions, strict=False):
        assert subspace_angles(ours[:, None], theirs[:, None])[0] < 1e-8
    np.testing.assert_allclose(pca.explained_variance_, singular[:5] ** 2 / (len(rows) - 1))
    np.testing.assert_allclose(pca.explained_variance_ratio_, singular[:5] ** 2 / sum(singular**2))
    np.testing.assert_allclose(pca.transform(rows).var(axis=0, ddof=1), pca.explained_variance_)


def test_asking_on_the_way_changes_not_one_bit():
    rows, pca = low_rank(2500, 60), PCA()
    for block in np.array_split(rows, 17):
        assert pca.partial_fit(block).components_.shape == (5, 60)
    np.testing.assert_array_equal(pca.components_, PCA().fit(rows).components_)


@pytest.mark.parametrize("method", ["exact", "nipals"])
@pytest.mark.parametrize("shape", [(50, 20), (400, 500), (1100, 400)])
def test_components_beyond_the_rank_are_zero(shape, method):
    pca = PCA(5, method).fit(low_rank(*shape, spreads=(3, 1), noise=0))
    assert list(pca.components_.any(axis=1)) == [True, True, False, False, False]
    assert list(above_noise(pca)) == [True, True, False, False, False]
    assert not PCA(5, method).fit(np.full(shape, 0.1)).explained_variance_.any()


@pytest.mark.parametrize("shape", [(8, 1000), (569, 1005), (5000, 100), (500, 40)])
def test_shot_noise_alone_has_no_component(shape):
    band = 100 + 600 * np.exp(-(np.linspace(-6, 6, shape[1]) ** 2))
    assert not above_noise(PCA().fit(np.random.default_rng(0).poisson(band, shape))).any()


def test_too_many_very_wide_rows_are_refused():
    with pytest.raises(BenchsideError, match="too wide"):
        PCA().partial_fit(np.broadcast_to(1.0, (4000, 10_000)))


def test_takes_any_array_of_numbers_and_scores_one_row_or_a_cube():
    rows = low_rank(60, 12).round()
    scores = PCA(3).fit(rows).transform(rows)
    pca = PCA(3).fit(rows.astype(int).tolist())
    np.testing.assert_allclose(pca.transform(rows[7].astype(">f8")), scores[7])
    np.testing.assert_allclose(pca.transform(rows.reshape(6, 10, 12)), scores.reshape(6, 10, 3))
    with pytest.raises(ValueError, match="must have 12 values"):
        pca.transform(rows[:, :11])


def test_nan_is_refused():
    rows = low_rank(60, 12)
    rows[3, 4] = np.nan
    with pytest.raises(ValueError, match="hold NaN"):
        PCA(3).fit(rows).transform(rows)
