"""Random forest, rotation forest and RotBoost: grown by scikit-learn, kept as a flat `Forest`.

Labels are the numbers 0 to k - 1, and each occurs.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchside.processing.classification.forest import Forest
from benchside.streams import Array

GROUP_SIZE = 3


@dataclass(frozen=True, eq=False)
class Rotation:
    """New features, each a weighted sum of a few old ones."""

    columns: Array  # (new features, terms)
    weights: Array  # (new features, terms)

    @staticmethod
    def identity(n_features: int) -> "Rotation":
        return Rotation(np.arange(n_features)[:, None], np.ones((n_features, 1)))

    @staticmethod
    def draw(vectors: Array, labels: Array, random: np.random.Generator) -> "Rotation":
        """PCA of random groups of features, each on a resample of a random set of classes."""
        n_groups, n_classes = -(-vectors.shape[1] // GROUP_SIZE), labels.max() + 1
        groups = np.resize(random.permutation(vectors.shape[1]), (n_groups, GROUP_SIZE))
        chosen = random.random((n_groups, n_classes)) < 0.5
        chosen[np.arange(n_groups), random.integers(n_classes, size=n_groups)] = True
        # Poisson counts are a bootstrap sample, here of three quarters, for all groups at once.
        counts = (chosen[:, labels] * random.poisson(0.75, (n_groups, len(labels))))[:, None]

        values = vectors.T[groups]  # (groups, GROUP_SIZE, rows)
        drawn = counts.sum(axis=2, keepdims=True).clip(1)
        centred = values - (values * counts).sum(axis=2, keepdims=True) / drawn
        _, axes = np.linalg.eigh((centred * counts) @ centred.mT)
        return Rotation(groups.repeat(GROUP_SIZE, axis=0), axes.mT.reshape(-1, GROUP_SIZE))

    def transform(self, vectors: Array) -> Array:
        rotated: Array = np.einsum("rft,ft->rf", vectors[:, self.columns], self.weights)
        return rotated


def flatten_tree(fitted: DecisionTreeClassifier, rotation: Rotation, *, hard: bool) -> Forest:
    """A tree grown on rotated features. A `hard` leaf votes only for its commonest class."""
    tree = fitted.tree_
    shares = tree.value[:, 0]
    tested = tree.feature.clip(0)
    return Forest(
        roots=np.zeros(1, np.int64),
        children=np.column_stack([tree.children_left, tree.children_right]),
        columns=rotation.columns[tested].astype(np.uint32),
        weights=rotation.weights[tested],
        thresholds=tree.threshold,
        votes=np.eye(shares.shape[1])[shares.argmax(axis=1)] if hard else shares,
    )


def flatten_forest(fitted: RandomForestClassifier) -> Forest:
    same = Rotation.identity(fitted.n_features_in_)
    return Forest.join([flatten_tree(tree, same, hard=False) for tree in fitted.estimators_])


def flatten_boosted(fitted: AdaBoostClassifier, rotation: Rotation) -> Forest:
    trees = [flatten_tree(tree, rotation, hard=True) for tree in fitted.estimators_]
    return Forest.join(trees, fitted.estimator_weights_[: len(trees)])


def random_forest(vectors: Array, labels: Array, trees: int = 100, seed: int = 0) -> Forest:
    """Breiman (2001)."""
    return flatten_forest(RandomForestClassifier(trees, random_state=seed).fit(vectors, labels))


def rotation_forest(vectors: Array, labels: Array, trees: int = 100, seed: int = 0) -> Forest:
    """Rodríguez, Kuncheva and Alonso (2006): each tree sees all rows, in a rotation of its own."""
    random = np.random.default_rng(seed)
    members = []
    for _ in range(trees):
        rotation = Rotation.draw(vectors, labels, random)
        tree = DecisionTreeClassifier(criterion="entropy", random_state=random.integers(2**31))
        tree.fit(rotation.transform(vectors), labels)
        members.append(flatten_tree(tree, rotation, hard=False))
    return Forest.join(members)


def rotboost(
    vectors: Array, labels: Array, rotations: int = 10, rounds: int = 10, seed: int = 0
) -> Forest:
    """Zhang and Zhang (2008): AdaBoost in each of several rotations, with their votes averaged."""
    random = np.random.default_rng(seed)
    # A tree that fits every row would end the boosting in its first round.
    tree = DecisionTreeClassifier(criterion="entropy", min_weight_fraction_leaf=0.02)
    members = []
    for _ in range(rotations):
        rotation = Rotation.draw(vectors, labels, random)
        boosted = AdaBoostClassifier(tree, n_estimators=rounds, random_state=random.integers(2**31))
        boosted.fit(rotation.transform(vectors), labels)
        members.append(flatten_boosted(boosted, rotation))
    return Forest.join(members)
