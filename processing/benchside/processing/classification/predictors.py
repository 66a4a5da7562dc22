"""Fitted classifiers as plain arrays. `decision_function` gives a score for each class."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from benchside.processing.classification.forest import Forest, vote_scores
from benchside.streams import Array


def squared_distances(vectors: Array, points: Array) -> Array:
    lengths = np.einsum("ij,ij->i", vectors, vectors)[:, None]
    distances: Array = lengths - 2 * vectors @ points.T + np.einsum("ij,ij->i", points, points)
    return distances


@dataclass(frozen=True, eq=False)
class Linear:
    """Logistic regression or linear discriminant analysis."""

    weights: Array  # (features, classes)
    intercepts: Array  # (classes,)

    def decision_function(self, vectors: Array) -> Array:
        scores: Array = vectors @ self.weights + self.intercepts
        return scores


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The vote of the `count` nearest training vectors."""

    points: Array  # (points, features)
    votes: Array  # (points, classes)
    count: int

    def decision_function(self, vectors: Array) -> Array:
        distances = squared_distances(vectors, self.points)
        nearest = np.argpartition(distances, self.count - 1, axis=1)[:, : self.count]
        return vote_scores(self.votes[nearest].mean(axis=1))


def kernel_matrix(kernel: str, vectors: Array, points: Array) -> Array:
    """A "linear", "polynomial" (cubic) or "gaussian" kernel, for features of unit variance."""
    if kernel == "gaussian":
        similarity: Array = np.exp(-squared_distances(vectors, points) / points.shape[1])
        return similarity
    products: Array = vectors @ points.T / points.shape[1]
    return (products + 1) ** 3 if kernel == "polynomial" else products


@dataclass(frozen=True, eq=False)
class SupportVectors:
    """A support vector machine for each class against the rest."""

    kernel: str
    points: Array  # (points, features)
    weights: Array  # (points, classes)
    intercepts: Array  # (classes,)

    def decision_function(self, vectors: Array) -> Array:
        similarity = kernel_matrix(self.kernel, vectors, self.points)
        scores: Array = similarity @ self.weights + self.intercepts
        return scores


Predictor: TypeAlias = Linear | Neighbours | SupportVectors | Forest
