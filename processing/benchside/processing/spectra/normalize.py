"""Scaling each spectrum, so that only its shape is left."""

from typing import Literal, TypeAlias

import numpy as np

from benchside.processing.spectra.axis import trapezoid_weights
from benchside.streams import Array

Normalization: TypeAlias = Literal["none", "vector", "peak", "area", "band", "snv"]


def normalize(
    spectra: Array, axis: Array, method: Normalization, band_areas: Array | float = 0
) -> tuple[Array, Array]:
    """The scaled rows, and what each was divided by. Both are NaN if there is nothing to scale."""
    if method == "none":
        return spectra, np.ones(len(spectra))
    if method == "snv":
        spectra = spectra - spectra.mean(axis=1, keepdims=True)
        size = spectra.std(axis=1)
    elif method == "area":
        size = (spectra * trapezoid_weights(axis)).sum(axis=1)
    elif method == "band":
        size = np.broadcast_to(band_areas, len(spectra))
    else:
        size = np.linalg.norm(spectra, 2 if method == "vector" else np.inf, axis=1)
    size = np.where(size > 0, size, np.nan)
    return spectra / size[:, None], size
