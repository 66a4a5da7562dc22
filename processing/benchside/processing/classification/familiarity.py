"""Learning what the training set is like, and how far from it new patients usually lie."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from benchside.processing.classification.novelty import Novelty
from benchside.processing.classification.scaling import Scaling
from benchside.processing.decomposition.pca import PCA
from benchside.streams import Array

UNFAMILIAR_SHARE = 0.03
"""Of ordinary vectors from new patients, the share that may be called unfamiliar."""

# Keeps features that repeat each other from making rounding errors look foreign.
MIN_VARIANCE = 0.01


def fit_novelty(vectors: Array, folds: Sequence[Array]) -> Novelty:
    """`folds` are masks of the rows that belong to patients held out together."""
    distances = np.empty(len(vectors))
    for fold in folds:
        distances[fold] = _fit_spread(vectors[~fold]).distance(vectors[fold])
    # A stray image of another stain must not make all of its kind familiar, or raise the limit.
    lower, upper = np.quantile(distances, [0.25, 0.75])
    ordinary = distances <= upper + 4 * (upper - lower)
    limit = np.quantile(distances[ordinary], 1 - UNFAMILIAR_SHARE, method="higher")
    return dataclasses.replace(_fit_spread(vectors[ordinary]), limit=max(float(limit), 1e-6))


def _fit_spread(vectors: Array) -> Novelty:
    scaling = Scaling.fit(vectors)
    n_rows, n_features = vectors.shape
    kept = max(1, min(n_rows // 4, n_features // 2, 128))
    pca = PCA(kept).fit(scaling.transform(vectors))
    other = (pca.var_.sum() - pca.explained_variance_.sum()) / max(n_features - kept, 1)
    variances = pca.explained_variance_ + MIN_VARIANCE
    return Novelty(scaling, pca.components_, variances, float(other + MIN_VARIANCE))
