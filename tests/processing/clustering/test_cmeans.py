import numpy as np
import pytest
import skfuzzy
from sklearn import cluster, metrics

from benchside.processing.clustering.cmeans import FuzzyCMeans, KMeans
from benchside.processing.clustering.validity import Validity, thin_mixtures


def blobs(centres, sizes, spread=1.0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.array(centres, float)[labels]
    return centres + np.random.default_rng(0).normal(0, spread, centres.shape), labels


POINTS, LABELS = blobs([(0, 0, 0), (6, 0, 1), (0, 7, 2)], [250, 150, 100])


@pytest.mark.parametrize("m", [1.5, 2, 3])
@pytest.mark.parametrize("k", [2, 3, 4])
def test_agrees_with_scikit_fuzzy_from_the_same_start(k, m):
    start = np.random.default_rng(k).dirichlet(np.ones(k), len(POINTS)).T
    centres, membership, *_, objective, _, _ = skfuzzy.cmeans(POINTS.T, k, m, 1e-9, 999, init=start)
    init = start**m @ POINTS / (start**m).sum(axis=1, keepdims=True)
    ours = FuzzyCMeans(k, m, init=init).fit(POINTS)
    order = metrics.pairwise_distances_argmin(ours.cluster_centers_, centres)
    np.testing.assert_allclose(ours.cluster_centers_, centres[order], atol=1e-4)
    np.testing.assert_allclose(ours.predict_proba(POINTS), membership[order].T, atol=1e-4)
    assert ours.inertia_ == pytest.approx(objective[-1])


def test_kmeans_agrees_with_scikit_learn_from_the_same_start():
    peer = cluster.KMeans(4, init=POINTS[::125], tol=0).fit(POINTS)
    ours = KMeans(4, init=POINTS[::125]).fit(POINTS)
    assert metrics.adjusted_rand_score(ours.labels_, peer.labels_) == 1
    assert ours.inertia_ == pytest.approx(peer.inertia_)


@pytest.mark.parametrize("model", [FuzzyCMeans, KMeans])
def test_the_largest_cluster_comes_first(model):
    assert np.mean(model(3).fit(POINTS).labels_ == LABELS) > 0.99
    assert list(model(3).fit(POINTS).predict(np.array([(0, 7, 2), (0, 0, 0)]))) == [2, 0]


@pytest.mark.parametrize("model", [FuzzyCMeans, KMeans])
def test_more_clusters_than_different_points(model):
    points, labels = blobs([(0, 0), (1, 1)], [10, 6], spread=0)
    models = [model(k).fit(points) for k in (2, 4)]
    assert metrics.adjusted_rand_score(models[1].labels_, labels) == 1
    assert Validity.of(points, models).suggested == 0


def test_validity_scores_agree_with_their_definitions():
    model = FuzzyCMeans(3).fit(POINTS)
    validity = Validity.of(POINTS, [model])
    assert validity.silhouette[0] == pytest.approx(metrics.silhouette_score(POINTS, model.labels_))
    peer = skfuzzy.cmeans(POINTS.T, 3, 2, 1e-9, 999, seed=0)
    assert validity.partition_coefficient[0] == pytest.approx(peer[-1])
    closest = np.sort(metrics.pairwise_distances(peer[0]).ravel())[3]
    assert validity.xie_beni[0] == pytest.approx(peer[4][-1] / len(POINTS) / closest**2)


def test_two_close_groups_are_told_apart_beside_a_distant_one():
    points, _ = blobs([(0, 0), (7, 0), (100, 0)], [200, 200, 200])
    validity = Validity.of(points, [FuzzyCMeans(k).fit(points) for k in (2, 3, 4, 5)])
    assert validity.silhouette.argmax() == 0
    assert validity.suggested == 1


def test_where_no_clustering_is_clear_a_better_separated_one_is_suggested():
    def suggested(separation):
        silhouette, shares = np.array([0.68, 0.65, 0.6]), np.array([0.35, 0.25, 0.1])
        return Validity(silhouette, np.array(separation), np.ones(3), np.ones(3), shares).suggested

    assert suggested([0.47, 0.61, 0]) == 1
    assert suggested([0.47, 0.2, 0]) == 0


def test_only_small_clusters_between_two_large_ones_are_thin_mixtures():
    means = [(1, 0, 0), (0, 1, 0), (0.3, 0.4, 0.01), (0.4, 0, 0.01), (0.4, 0.4, 0.5)]
    labels = np.repeat(np.arange(5), [45, 40, 5, 5, 5])
    assert thin_mixtures(np.array(means)[labels], labels) == 1
