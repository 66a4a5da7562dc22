"""Folds, calibration, novelty and intervals, on vectors whose truth is known."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest, norm
from sklearn import metrics

from benchside.processing.classification.examples import Examples
from benchside.processing.classification.metrics import score
from benchside.processing.classification.recipe import Recipe
from benchside.processing.classification.training import cross_validate, train
from benchside.streams import BenchsideError


def examples(vectors, labels, patients=None):
    patients = np.arange(len(labels)) if patients is None else patients
    return Examples(list(vectors[:, None]), labels, patients, tuple("abcd"[: labels.max() + 1]))


def two_clouds(count, seed):
    """The log-odds of class 1 are twice the first feature."""
    labels = np.arange(count) % 2
    vectors = np.random.default_rng(seed).normal(size=(count, 5))
    vectors[:, 0] += 2 * labels - 1
    return vectors, labels


@given(st.lists(st.integers(1, 9), min_size=6, max_size=40), st.integers(2, 10), st.integers(0, 99))
def test_folds_keep_patients_whole_and_train_on_every_class(sizes, count, seed):
    patients = np.repeat(np.arange(len(sizes)), sizes)
    labels = patients % 3
    folds = examples(np.zeros((len(labels), 1)), labels, patients).folds(count, seed)
    assert len(folds) == min(count, len(sizes))
    assert (np.sum(folds, axis=0) == 1).all()
    for fold in folds:
        assert not set(patients[fold]) & set(patients[~fold])
        assert set(labels[~fold]) == {0, 1, 2}


def test_a_class_of_one_patient_is_named():
    with pytest.raises(BenchsideError, match='Too few patients or samples have the label "b"'):
        examples(
            np.zeros((6, 1)), np.array([0, 0, 0, 1, 1, 1]), np.array([0, 1, 2, 3, 3, 3])
        ).folds(5)


@pytest.mark.parametrize("recipe", [Recipe(), Recipe("knn", pca=True)], ids=str)
def test_recognizing_patients_earns_nothing(recipe):
    random = np.random.default_rng(0)
    patients = np.arange(60).repeat(4)
    vectors = random.normal(size=(60, 80))[patients] + 0.1 * random.normal(size=(240, 80))

    def accuracy(grouped_by):
        given = examples(vectors, patients % 2, grouped_by)
        probabilities, _ = cross_validate(given, given.folds(5), partial(train, recipe=recipe))
        return (probabilities.argmax(axis=1) == given.labels).mean()

    assert accuracy(None) > 0.95
    assert accuracy(patients) < 0.65


@pytest.mark.parametrize("classifier", ["logistic", "svm-linear"])
def test_probabilities_are_near_the_true_ones(classifier):
    model = train(examples(*two_clouds(600, 0)), Recipe(classifier))
    vectors, _ = two_clouds(2000, 1)
    error = np.abs(model.predict_proba(vectors)[:, 1] - expit(2 * vectors[:, 0])).mean()
    assert error < 0.04


@pytest.mark.parametrize("classifier", ["knn", "svm", "rotboost"])
def test_labels_are_right_as_often_as_they_claim(classifier):
    vectors, labels = two_clouds(5000, 1)
    probabilities = train(examples(*two_clouds(600, 0)), Recipe(classifier)).predict_proba(vectors)
    accuracy = (probabilities.argmax(axis=1) == labels).mean()
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.03)


def test_a_few_perfect_examples_give_no_certainty():
    vectors, labels = two_clouds(12, 0)
    vectors[:, 0] += 50 * labels
    probabilities = train(examples(vectors, labels), Recipe()).predict_proba(vectors)
    assert 0.8 < np.median(probabilities.max(axis=1)) < 0.99


def test_unfamiliar_is_rare_but_catches_a_broken_correlation():
    random = np.random.default_rng(0)
    mixing = random.normal(size=(5, 40))
    factors, labels = two_clouds(3000, 0)
    vectors = factors @ mixing + 0.2 * random.normal(size=(3000, 40))
    vectors[:, -1] = 7
    model = train(examples(vectors[:400], labels[:400]), Recipe())
    assert 0.005 < model.assess(vectors[400:, None]).unfamiliar.mean() < 0.07
    # Each feature alone still has its usual values.
    assert model.assess(random.permuted(vectors, axis=0)[:, None]).unfamiliar.all()


def test_a_stray_in_a_small_training_set_does_not_make_its_kind_familiar():
    vectors, labels = two_clouds(30, 0)
    vectors[0, 3] = 100
    assert train(examples(vectors, labels), Recipe()).assess(vectors[:1, None]).unfamiliar


def test_pca_keeps_the_few_components_that_matter():
    factors, labels = two_clouds(100, 0)
    vectors = factors[:, :2] @ np.random.default_rng(1).normal(size=(2, 30))
    assert train(examples(vectors, labels), Recipe(pca=True)).scaling.components.shape == (2, 30)


@pytest.mark.parametrize(("n_classes", "positive"), [(2, 0), (2, 1), (3, None)])
def test_measures_equal_scikit_learns(n_classes, positive):
    random = np.random.default_rng(0)
    labels = random.integers(n_classes, size=300)
    counts = random.integers(1, 5, (300, n_classes)) + 2 * np.eye(n_classes)[labels]  # Many ties.
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    predicted = probabilities.argmax(axis=1)
    chosen = range(n_classes) if positive is None else [positive]
    expected = {
        "accuracy": metrics.accuracy_score(labels, predicted),
        "sensitivity": np.mean([metrics.recall_score(labels == c, predicted == c) for c in chosen]),
        "specificity": np.mean([metrics.recall_score(labels != c, predicted != c) for c in chosen]),
        "auc": np.mean([metrics.roc_auc_score(labels == c, probabilities[:, c]) for c in chosen]),
    }
    estimates = score(labels, probabilities, np.arange(300), positive)
    assert {name: e.value for name, e in estimates.items()} == pytest.approx(expected)


@pytest.mark.parametrize("wrong", [0, 8])
@pytest.mark.parametrize("copies", [1, 10])
def test_copies_of_a_patient_do_not_narrow_the_interval(wrong, copies):
    patients = np.arange(50).repeat(copies)
    labels = patients % 2
    _, *interval = score(labels, np.eye(2)[labels ^ (patients < wrong)], patients, 1)["accuracy"]
    expected = binomtest(50 - wrong, 50).proportion_ci(method="exact")
    assert interval == pytest.approx(list(expected), abs=0.01)


def test_intervals_cover_the_truth_when_patients_differ():
    random = np.random.default_rng(0)
    truth = dict.fromkeys(("accuracy", "sensitivity", "specificity"), norm.cdf(1))
    truth["auc"] = norm.cdf(np.sqrt(2))
    covered = []
    for _ in range(400):
        patients = np.arange(40).repeat(random.integers(1, 12, 40))
        labels = patients % 2
        noise = 0.8 * random.normal(size=40)[patients] + 0.6 * random.normal(size=len(labels))
        share = expit(2 * labels - 1 + noise)
        estimates = score(labels, np.column_stack([1 - share, share]), patients, 1)
        covered.append([low <= truth[name] <= high for name, (_, low, high) in estimates.items()])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)
