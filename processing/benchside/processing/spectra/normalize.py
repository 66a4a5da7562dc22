"""Scaling each spectrum, so that only its shape is left."""

from typing import Literal, TypeAlias

import numpy as np

from benchside.streams import Array

Normalization: TypeAlias = Literal["none", "vector", "peak"]


def sizes(spectra: Array, method: Normalization) -> Array:
    """What to divide each row by, for a length or a largest magnitude of 1. Never zero."""
    if method == "none":
        return np.ones(len(spectra), spectra.dtype)
    size = np.linalg.norm(spectra, 2 if method == "vector" else np.inf, axis=1)
    return np.where(size > 0, size, 1)
