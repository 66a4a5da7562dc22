"""Independent components: whitening, then a rotation found by JADE or by FastICA."""

import math
from typing import Literal, Self

import numpy as np

from benchside.processing.compiled import compiled
from benchside.processing.decomposition.pca import leading_signs
from benchside.streams import Array

MAX_COMPONENTS = 30  # JADE's work grows as the fifth power.
TOLERANCE = 1e-10


class ICA:
    """Unmixes a few channels, such as PCA scores, into as many sources of unit variance.

    Sources are ordered by the variance that they explain. The channels must have full rank.
    """

    def __init__(self, method: Literal["jade", "fastica"] = "jade") -> None:
        self.method = method

    def fit(self, rows: Array) -> Self:
        self.mean_ = rows.mean(axis=0, dtype=float)
        white, singular, directions = np.linalg.svd(rows - self.mean_, full_matrices=False)
        white *= np.sqrt(len(rows)) * leading_signs(directions)
        scale = singular / np.sqrt(len(rows)) * leading_signs(directions)
        rotation = jade(white) if self.method == "jade" else fastica(white)
        mixing = rotation * scale @ directions
        mixing = mixing[np.argsort(-np.linalg.norm(mixing, axis=1), kind="stable")]
        self.mixing_ = mixing.T * leading_signs(mixing)
        self.components_ = np.linalg.inv(self.mixing_)
        return self

    def transform(self, rows: Array) -> Array:
        return np.asarray((rows - self.mean_) @ self.components_.T)


def jade(white: Array) -> Array:
    """The rotation that best diagonalizes all fourth-order cumulants (Cardoso and Souloumiac)."""
    return jade_of_moments(fourth_moments(white) / len(white))


def fourth_moments(white: Array) -> Array:
    """Summed over the rows, with a row and a column for each pair of channels."""
    moments = np.zeros((white.shape[1] ** 2,) * 2)
    for part in np.array_split(white, len(white) // 4096 + 1):
        products = (part[:, :, None] * part[:, None, :]).reshape(len(part), -1)
        moments += products.T @ products
    return moments


def jade_of_moments(moments: Array) -> Array:
    size = math.isqrt(len(moments))
    pairs = np.multiply.outer(np.eye(size), np.eye(size))
    gaussian = pairs + pairs.transpose(0, 2, 1, 3) + pairs.transpose(0, 2, 3, 1)
    cumulants = moments.reshape(size, size, -1) - gaussian.reshape(size, size, -1)
    rotation = np.eye(size)
    _diagonalize(cumulants, rotation)
    return rotation


def fastica(white: Array) -> Array:
    """The rotation by symmetric FastICA with the log cosh contrast (Hyvärinen)."""
    rotation = np.eye(white.shape[1])
    for _ in range(200):
        squashed = np.tanh(rotation @ white.T)
        slopes = 1 - (squashed**2).mean(axis=1, keepdims=True)
        left, _, right = np.linalg.svd(squashed @ white / len(white) - slopes * rotation)
        previous, rotation = rotation, left @ right
        if 1 - np.abs((rotation * previous).sum(axis=1)).min() < TOLERANCE:
            break
    return rotation


@compiled
def _diagonalize(matrices: Array, rotation: Array) -> None:
    """Jacobi sweeps over the symmetric `matrices[:, :, m]`, which turn `rotation` with them."""
    size, _, count = matrices.shape
    for _ in range(200):
        largest = 0.0
        for p in range(size):
            for q in range(p + 1, size):
                on = off = 0.0
                for m in range(count):
                    gap, cross = matrices[p, p, m] - matrices[q, q, m], 2 * matrices[p, q, m]
                    on += gap * gap - cross * cross
                    off += 2 * gap * cross
                angle = np.arctan2(off, on) / 4
                largest = max(largest, abs(angle))
                c, s = np.cos(angle), np.sin(angle)
                for i in range(size):
                    a, b = rotation[p, i], rotation[q, i]
                    rotation[p, i], rotation[q, i] = c * a + s * b, c * b - s * a
                    for m in range(count):
                        a, b = matrices[p, i, m], matrices[q, i, m]
                        matrices[p, i, m], matrices[q, i, m] = c * a + s * b, c * b - s * a
                for i in range(size):
                    for m in range(count):
                        a, b = matrices[i, p, m], matrices[i, q, m]
                        matrices[i, p, m], matrices[i, q, m] = c * a + s * b, c * b - s * a
        if largest < TOLERANCE:
            break
