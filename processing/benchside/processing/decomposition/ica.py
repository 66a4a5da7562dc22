"""Independent components: whitening, then a rotation found by JADE or by FastICA."""

import functools
import math
from typing import Literal, Self

import numpy as np

from benchside.processing.decomposition.pca import leading_signs
from benchside.streams import Array
from benchside.streams.compiled import compiled

MAX_COMPONENTS = 30  # JADE's work grows as the fifth power.
TOLERANCE = 1e-10
CHUNK_ROWS = 256


class ICA:
    """Unmixes a few channels, such as PCA scores, into as many sources of unit variance.

    Sources are ordered by the variance that they explain. The channels must have full rank.
    """

    def __init__(self, method: Literal["jade", "fastica"] = "jade") -> None:
        self.method = method

    def fit(self, rows: Array) -> Self:
        rows = np.ascontiguousarray(rows, float)
        if len(rows) <= rows.shape[1]:
            raise ValueError("ICA needs more rows than channels.")
        self.mean_, covariance = _mean_and_covariance(rows)
        colouring = np.linalg.cholesky(covariance)
        whitening = np.linalg.inv(colouring)
        rotation = (jade if self.method == "jade" else fastica)(self._mixed(rows, whitening))
        mixing = rotation @ colouring.T
        order = (-(mixing**2).sum(axis=1)).argsort(kind="stable")
        rotation = (rotation * leading_signs(mixing)[:, None])[order]
        self.mixing_, self.components_ = colouring @ rotation.T, rotation @ whitening
        return self

    def transform(self, rows: Array) -> Array:
        return self._mixed(rows, self.components_)

    def _mixed(self, rows: Array, matrix: Array) -> Array:
        if np.shape(rows)[1:] != self.mean_.shape:
            raise ValueError(f"The rows must have {len(self.mean_)} values, as those fitted had.")
        channels = np.empty((len(matrix), len(rows)))
        _mix(np.ascontiguousarray(rows, float), self.mean_, matrix, channels)
        return channels.T


def jade(white: Array) -> Array:
    """The rotation that best diagonalizes all fourth-order cumulants (Cardoso and Souloumiac)."""
    return jade_of_moments(fourth_moments(white) / len(white))


def fourth_moments(white: Array) -> Array:
    """Summed over the rows, with a row and a column for each pair of channels."""
    sums = _pair_products(np.ascontiguousarray(white.T, float))
    return np.asarray(sums[_tables(white.shape[1])[0]])


def jade_of_moments(moments: Array) -> Array:
    size = math.isqrt(len(moments))
    rotation = np.eye(size)
    _diagonalize((moments - _tables(size)[1]).reshape(size, size, -1), rotation)
    return rotation


@functools.lru_cache(maxsize=4)
def _tables(size: int) -> tuple[tuple[Array, Array], Array]:
    """Where each moment is among the products of pairs, and its value for a Gaussian."""
    flat = (size**2, size**2)
    i, j, k, m = np.sort(np.indices((size,) * 4), axis=0).reshape(4, *flat)
    pairs = np.multiply.outer(np.eye(size), np.eye(size))
    gaussian = pairs + pairs.transpose(0, 2, 1, 3) + pairs.transpose(0, 2, 3, 1)
    return (m * (m + 1) // 2 + k, j * (j + 1) // 2 + i), gaussian.reshape(flat)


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
def _mean_and_covariance(rows: Array) -> tuple[Array, Array]:
    """In one pass, about the first row, so that a large offset costs no digits."""
    count, size = rows.shape
    chunk, mean, covariance = np.empty((size, CHUNK_ROWS)), np.zeros(size), np.zeros((size, size))
    for start in range(0, count, CHUNK_ROWS):
        length = _transpose(rows[start:], rows[0], chunk)
        for i in range(size):
            for j in range(i + 1):
                total = product = 0.0
                for row in range(length):
                    total += chunk[i, row]
                    product += chunk[i, row] * chunk[j, row]
                covariance[i, j] += product / count
                mean[i] += (i == j) * total / count
    for i in range(size - 1, -1, -1):
        for j in range(i + 1):
            covariance[i, j] = covariance[j, i] = covariance[i, j] - mean[i] * mean[j]
        mean[i] += rows[0, i]
    return mean, covariance


@compiled
def _mix(rows: Array, mean: Array, matrix: Array, channels: Array) -> None:
    """Fills `channels` with `matrix @ (rows - mean).T`."""
    chunk = np.empty((len(mean), CHUNK_ROWS))
    for start in range(0, len(rows), CHUNK_ROWS):
        length = _transpose(rows[start:], mean, chunk)
        for i in range(len(matrix)):
            channel = channels[i, start:]
            for j in range(len(mean)):
                weight = matrix[i, j]
                for row in range(length):
                    channel[row] = weight * chunk[j, row] + (channel[row] if j else 0.0)


@compiled
def _transpose(rows: Array, origin: Array, chunk: Array) -> int:
    """Fills `chunk` from the first rows, since loops along short rows are slow. Gives how many."""
    length = min(len(rows), CHUNK_ROWS)
    for j in range(len(origin)):
        level = origin[j]
        for row in range(length):
            chunk[j, row] = rows[row, j] - level
    return length


@compiled
def _pair_products(channels: Array) -> Array:
    """Right where the column's two channels come before the row's, which gives each moment once."""
    size, rows = channels.shape
    width = size * (size + 1) // 2 + 2  # Three columns are done at once, for fewer loads.
    pairs, sums = np.zeros((width, CHUNK_ROWS)), np.zeros((width, width))
    for start in range(0, rows, CHUNK_ROWS):
        length = min(rows - start, CHUNK_ROWS)
        for m in range(size):
            for k in range(m + 1):
                last = m * (m + 1) // 2 + k
                for row in range(length):
                    at = np.uint64(start + row)
                    pairs[last, row] = channels[k, at] * channels[m, at]
                for first in range(0, (k + 1) * (k + 2) // 2, 3):
                    a = b = c = 0.0
                    for row in range(length):
                        a += pairs[last, row] * pairs[first, row]
                        b += pairs[last, row] * pairs[first + 1, row]
                        c += pairs[last, row] * pairs[first + 2, row]
                    sums[last, first] += a
                    sums[last, first + 1] += b
                    sums[last, first + 2] += c
    return sums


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
