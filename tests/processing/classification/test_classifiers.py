"""Each classifier's plain arrays against the scikit-learn model that they stand for."""

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchside.processing.classification import ensembles, learners
from benchside.processing.classification.ensembles import Rotation
from benchside.processing.classification.forest import vote_scores
from benchside.processing.classification.model import softmax
from benchside.processing.classification.scaling import Scaling


@pytest.fixture(params=[2, 4])
def data(request):
    vectors, labels = make_classification(
        600, 11, n_informative=6, n_classes=request.param, flip_y=0.1, random_state=0
    )
    return vectors[:200], labels[:200], vectors


def test_a_flat_random_forest_predicts_as_the_fitted_one(data):
    seen, labels, queries = data
    fitted = RandomForestClassifier(20, min_samples_leaf=2, random_state=0).fit(seen, labels)
    flat = ensembles.flatten_forest(fitted)
    # Values right at a threshold go one way in single precision and may go the other in double.
    edges = np.repeat(flat.thresholds[:, None], seen.shape[1], axis=1)
    queries = np.concatenate([queries, edges, np.nextafter(edges, np.inf)])
    np.testing.assert_allclose(flat.predict_proba(queries), fitted.predict_proba(queries), 0, 1e-12)


def test_a_flat_rotated_tree_predicts_as_the_fitted_one(data):
    seen, labels, queries = data
    rotation = Rotation.draw(seen, labels, np.random.default_rng(0))
    fitted = DecisionTreeClassifier(random_state=0).fit(rotation.transform(seen), labels)
    flat = ensembles.flatten_tree(fitted, rotation, hard=False)
    expected = fitted.predict_proba(rotation.transform(queries))
    np.testing.assert_array_equal(flat.predict_proba(queries), expected)


def test_flat_boosted_trees_predict_as_the_fitted_ones(data):
    seen, labels, queries = data
    rotation = Rotation.draw(seen, labels, np.random.default_rng(0))
    fitted = AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=9, random_state=0)
    fitted.fit(rotation.transform(seen), labels)
    predicted = ensembles.flatten_boosted(fitted, rotation).predict_proba(queries).argmax(axis=1)
    np.testing.assert_array_equal(predicted, fitted.predict(rotation.transform(queries)))


def test_a_rotation_keeps_lengths_and_finds_principal_axes():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(20_000, 3)) @ random.normal(size=(3, 3))
    rotated = Rotation.draw(vectors, np.arange(20_000) % 2, random).transform(vectors)
    np.testing.assert_allclose(np.linalg.norm(rotated, axis=1), np.linalg.norm(vectors, axis=1))
    np.testing.assert_allclose(rotated.var(axis=0), np.linalg.eigvalsh(np.cov(vectors.T)), 0.02)


@pytest.mark.parametrize("grow", [ensembles.rotation_forest, ensembles.rotboost])
def test_rotation_beats_a_random_forest_on_a_slanting_boundary(grow):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(2200, 1)) + 0.2 * random.normal(size=(2200, 3))
    labels = (vectors[:, 0] > vectors[:, 1]).astype(int)

    def accuracy(grow):
        forest = grow(vectors[:200], labels[:200])
        return (forest.predict_proba(vectors[200:]).argmax(axis=1) == labels[200:]).mean()

    assert accuracy(grow) > accuracy(ensembles.random_forest) + 0.05


@pytest.mark.parametrize("model", [LogisticRegression(), LinearDiscriminantAnalysis()])
def test_linear_models(data, model):
    seen, labels, queries = data
    scores = learners.as_linear(model.fit(seen, labels)).decision_function(queries)
    np.testing.assert_allclose(softmax(scores), model.predict_proba(queries), atol=1e-12)


def test_nearest_neighbours(data):
    seen, labels, queries = data
    for ours in learners.knn(seen, labels):
        shares = KNeighborsClassifier(ours.count).fit(seen, labels).predict_proba(queries)
        np.testing.assert_allclose(ours.decision_function(queries), vote_scores(shares))


@pytest.mark.parametrize(
    ("kernel", "theirs"),
    [("gaussian", {}), ("polynomial", {"coef0": 1}), ("linear", {"degree": 1})],
)
def test_support_vector_machines(data, kernel, theirs):
    seen, labels, queries = data
    machine = SVC(kernel="poly" if theirs else "rbf", gamma="auto", C=0.3, **theirs)
    expected = OneVsRestClassifier(machine).fit(seen, labels).decision_function(queries)
    scores = learners.svm(kernel, seen, labels)[0].decision_function(queries)
    np.testing.assert_allclose(scores if expected.ndim == 2 else scores[:, 1], expected, atol=0.01)


@pytest.mark.parametrize("name", learners.LEARNERS)
def test_every_classifier_tells_three_wines_apart(name):
    vectors, labels = load_wine(return_X_y=True)
    scaled = Scaling.fit(vectors[::2]).transform(vectors)
    for predictor in learners.LEARNERS[name](scaled[::2], labels[::2]):
        assert (
            predictor.decision_function(scaled[1::2]).argmax(axis=1) == labels[1::2]
        ).mean() > 0.85
