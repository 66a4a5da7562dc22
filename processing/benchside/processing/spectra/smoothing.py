"""Savitzky-Golay smoothing and derivatives. SciPy has them too, but takes a second to import."""

import numpy as np
from numpy.polynomial import legendre

from benchside.streams import Array


def savgol(spectra: Array, window: int, order: int, derivative: int = 0) -> Array:
    """Each row's local polynomials, or their derivative by channel. `window` is odd."""
    half = window // 2
    place = np.linspace(-1, 1, window)
    slopes = legendre.legder(np.eye(order + 1), derivative, 1 / half)
    # Row i gives the value at place i of the polynomial that fits a window.
    weights = legendre.legval(place, slopes).T @ np.linalg.pinv(legendre.legvander(place, order))
    if not len(spectra):
        return np.empty(spectra.shape)
    # All rows end to end, in one call. Where a window spans two rows, the result is replaced.
    spectra = np.ascontiguousarray(spectra, float)
    result = np.correlate(spectra.ravel(), weights[half], "same").reshape(spectra.shape)
    result[:, :half] = np.einsum("rw,cw->rc", spectra[:, :window], weights[:half])
    result[:, -half:] = np.einsum("rw,cw->rc", spectra[:, -window:], weights[half + 1 :])
    return result
