"""Savitzky-Golay smoothing and derivatives. SciPy has them too, but takes a second to import."""

import numpy as np
from numpy.polynomial import legendre

from benchside.streams import Array


def savgol(spectra: Array, window: int, order: int, derivative: int = 0) -> Array:
    """Each row's local polynomials, or their derivative by channel. `window` is odd."""
    half, channels = window // 2, spectra.shape[1]
    place = np.linspace(-1, 1, window)
    slopes = legendre.legder(np.eye(order + 1), derivative, 1 / half)
    # Row i gives the value at place i of the polynomial that fits a window.
    weights = legendre.legval(place, slopes).T @ np.linalg.pinv(legendre.legvander(place, order))
    windows = np.lib.stride_tricks.sliding_window_view(spectra.astype(float), window, axis=1)
    result = np.empty(spectra.shape)
    result[:, :half] = np.einsum("rw,cw->rc", windows[:, 0], weights[:half])
    result[:, half : channels - half] = np.einsum("rcw,w->rc", windows, weights[half])
    result[:, channels - half :] = np.einsum("rw,cw->rc", windows[:, -1], weights[half + 1 :])
    return result
