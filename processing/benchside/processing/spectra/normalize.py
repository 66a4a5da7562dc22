"""Scaling each spectrum, so that only its shape is left."""

from typing import Literal, TypeAlias

import numpy as np

from benchside.streams import Array

Normalization: TypeAlias = Literal["none", "vector", "peak"]


def normalize(spectra: Array, method: Normalization) -> Array:
    """Rows of unit length, or with a largest magnitude of 1. A row of zeros stays as it is."""
    if method == "none":
        return spectra
    size = np.linalg.norm(spectra, 2 if method == "vector" else np.inf, axis=1, keepdims=True)
    return np.asarray(spectra / np.where(size > 0, size, 1))
