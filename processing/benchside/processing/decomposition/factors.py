"""Principal components about zero, for small matrices. Unlike `pca`, it needs no SciPy."""

import numpy as np

from benchside.streams import Array


def leading_factors(rows: Array, count: int) -> Array:
    """At most `count` orthogonal rows, the longest first, whose scatter is nearest to `rows`'.

    They are the right singular vectors times their singular values, from the smaller Gram matrix.
    """
    if len(rows) <= rows.shape[1]:
        return np.asarray(np.linalg.eigh(rows @ rows.T).eigenvectors.T[::-1][:count] @ rows)
    values, vectors = np.linalg.eigh(rows.T @ rows)
    return np.asarray((vectors * np.sqrt(values.clip(0))).T[::-1][:count])
