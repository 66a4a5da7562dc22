"""Baselines that lie under a spectrum: a polynomial and a rubber band, as in pybaselines."""

import numpy as np

from benchside.streams import Array
from benchside.streams.compiled import compiled

TOLERANCE = 1e-3


def modpoly(spectra: Array, axis: Array, poly_order: int = 5, max_iter: int = 250) -> Array:
    """A polynomial, fitted again and again to the lower of itself and the spectrum (Lieber)."""
    place = np.interp(axis, (axis.min(), axis.max()), (-1, 1))
    # Terms are taken three at a time, which saves passes over the spectrum. Spare ones are zero.
    basis = np.zeros((poly_order // 3 * 3 + 3, len(axis)))
    terms = np.linalg.qr(np.polynomial.legendre.legvander(place, poly_order)).Q.T
    basis[: len(terms)] = terms
    baselines = np.array(spectra, float, order="C")
    _sink(baselines, basis, max_iter)
    return baselines


def rubberband(spectra: Array, axis: Array) -> Array:
    """The lower side of each row's convex hull. It cannot follow a background that bulges up."""
    order = np.argsort(axis, kind="stable")
    baselines = spectra.take(order, axis=1).astype(float, copy=False)
    _stretch(baselines, axis[order].astype(float), np.zeros(len(axis), np.int64))
    return baselines.take(np.argsort(order), axis=1)


@compiled
def _sink(spectra: Array, basis: Array, max_iter: int) -> None:
    """Replaces each row by its baseline. `basis` is orthonormal, so `amounts` give lengths."""
    terms, channels = basis.shape
    amounts, z = np.zeros(terms), np.zeros(channels)
    for row in range(len(spectra)):
        y = spectra[row]
        for done in range(max_iter + 1):
            moved = size = 0.0
            for term in range(0, terms, 3):
                f, g, h, a, b, c = basis[term], basis[term + 1], basis[term + 2], 0.0, 0.0, 0.0
                for i in range(channels):
                    a, b, c = a + f[i] * y[i], b + g[i] * y[i], c + h[i] * y[i]
                for i in range(channels):
                    z[i] = (z[i] if term else 0.0) + a * f[i] + b * g[i] + c * h[i]
                for k, amount in enumerate((a, b, c), term):
                    moved += (amount - amounts[k]) ** 2
                    size += amounts[k] ** 2
                    amounts[k] = amount
            if done and moved <= TOLERANCE**2 * size:
                break
            for i in range(channels):
                y[i] = z[i] if z[i] < y[i] else y[i]
        for i in range(channels):
            y[i] = z[i]


@compiled
def _stretch(spectra: Array, x: Array, corners: Array) -> None:
    """Replaces each row by its hull, which Andrew's monotone chain finds."""
    for row in range(len(spectra)):
        y, count = spectra[row], 0
        for i in range(len(x)):
            while count > 1:
                a, b = corners[count - 2], corners[count - 1]
                if (y[b] - y[a]) * (x[i] - x[a]) < (y[i] - y[a]) * (x[b] - x[a]):
                    break
                count -= 1
            corners[count] = i
            count += 1
        for corner in range(1, count):
            a, b = corners[corner - 1], corners[corner]
            slope = (y[b] - y[a]) / max(x[b] - x[a], 1e-300)
            for i in range(a + 1, b):
                y[i] = y[a] + slope * (x[i] - x[a])
