"""Spectra as sums of a few non-negative ones, in non-negative amounts."""

from typing import Literal, Self, TypeAlias

import numpy as np

from benchside.processing.decomposition.noise import above_noise
from benchside.processing.decomposition.pca import PCA
from benchside.processing.unmixing.nnls import nnls
from benchside.streams import Array

Method: TypeAlias = Literal["mcr_als", "nmf"]

MOST_FOUND = 5
MAX_LIKENESS = 0.95
FAINTEST_SHARE = 2e-3  # Of the first component's sum of squares.


class Unmixer:
    """MCR-ALS solves exactly for the amounts, then for the spectra, and so on in turn.

    NMF lowers the same error one component at a time, as scikit-learn's does. Both start from
    `init`, or else from the purest rows, and stop when a round gains under `tol` of the error.
    """

    def __init__(
        self,
        n_components: int,
        method: Method = "mcr_als",
        *,
        init: Array | None = None,
        max_iter: int = 200,
        tol: float = 1e-4,
    ) -> None:
        self.n_components, self.method, self.init = n_components, method, init
        self.max_iter, self.tol = max_iter, tol

    def fit(self, rows: Array) -> Self:
        """Each of `components_` has a highest value of 1. The one with most signal is first."""
        rows = np.asarray(rows, float)
        spectra = purest(rows, self.n_components) if self.init is None else self.init
        amounts, total, error = nnls(rows, spectra), np.vdot(rows, rows), np.inf
        self.n_iter_ = 0
        while self.n_iter_ < self.max_iter:
            self.n_iter_ += 1
            if self.method == "nmf":
                amounts = _sweep(rows, spectra, amounts)
                spectra = _sweep(rows.T, amounts.T, spectra.T).T
            else:
                amounts = nnls(rows, spectra)
                spectra = nnls(rows.T, amounts.T).T
            # What is fitted is at right angles to what is left, so their squares add up.
            before, error = error, total - np.vdot(amounts.T @ amounts, spectra @ spectra.T)
            if self.tol and abs(before - error) <= self.tol * error + 1e-12 * total:
                break
        order = np.argsort(-amounts.sum(axis=0) * spectra.sum(axis=1), kind="stable")
        heights = spectra.max(axis=1, keepdims=True)
        self.components_ = (spectra / np.where(heights > 0, heights, 1))[order]
        return self

    def transform(self, rows: Array) -> Array:
        return nnls(rows, self.components_)


def unmix_distinct(rows: Array, method: Method = "mcr_als") -> Unmixer:
    """Fits as many components as stand above the noise, and differ from each other.

    A band that shifts across a map would otherwise split its material in two.
    """
    pca = _through_zero(rows, min(MOST_FOUND, len(rows) // 2))
    matters = pca.explained_variance_ > FAINTEST_SHARE * pca.explained_variance_[0]
    for count in range(int(np.count_nonzero(above_noise(pca) & matters)), 1, -1):
        unmixer = Unmixer(count, method).fit(rows)
        if not len(alike(unmixer.components_, MAX_LIKENESS)):
            return unmixer
    return Unmixer(1, method).fit(rows)


def alike(spectra: Array, cosine: float) -> Array:
    """The pairs of rows whose cosine is above `cosine`."""
    lengths = np.linalg.norm(spectra, axis=1)
    return np.argwhere(np.triu(spectra @ spectra.T > cosine * np.outer(lengths, lengths), 1))


def purest(rows: Array, count: int) -> Array:
    """The rows that are least like sums of each other, without their noise (Araújo's SPA)."""
    directions = _through_zero(rows, count).components_
    scores = rows @ directions.T
    # Dim rows are purer by chance, so they are not magnified in full.
    sizes = np.abs(rows).sum(axis=1, keepdims=True)
    left, chosen = scores / (sizes + 0.1 * sizes.mean()), []
    for _ in range(count):
        lengths = np.linalg.norm(left, axis=1)
        chosen.append(lengths.argmax())
        unit = left[chosen[-1]] / (lengths.max() or 1)
        left = left - np.outer(left @ unit, unit)
    return np.asarray(np.maximum(scores[chosen] @ directions, 0))


def _through_zero(rows: Array, count: int) -> PCA:
    """Principal components about zero and not the mean, which changing every other sign gives."""
    return PCA(count).fit(rows * np.resize([1.0, -1.0], (len(rows), 1)))


def _sweep(rows: Array, components: Array, amounts: Array) -> Array:
    """`amounts` after one pass of coordinate descent."""
    gram, targets, amounts = components @ components.T, rows @ components.T, amounts.copy()
    for i in np.flatnonzero(gram.diagonal()):
        change = (targets[:, i] - amounts @ gram[i]) / gram[i, i]
        amounts[:, i] = np.maximum(amounts[:, i] + change, 0)
    return amounts
