"""Spectra that must not be analyzed: those never measured, and those that saturated."""

import numpy as np

from benchside.streams import Array

# No detector saturates lower, and above this three equal counts in a row are no accident.
HIGH_COUNTS = 10_000


def unmeasured(spectra: Array) -> Array:
    """Rows of zeros, which a stopped scan leaves, and rows with missing values."""
    return np.asarray((spectra == 0).all(axis=1) | ~np.isfinite(spectra).all(axis=1))


def saturated(spectra: Array) -> Array:
    """Rows with a flat top, at whatever level."""
    top = spectra.max(axis=1, keepdims=True)
    span = top - spectra.min(axis=1, keepdims=True)
    plateau = spectra >= top - span / 200
    flat = _has_run(plateau, 3)  # Most rows need no closer look.
    spectra, top, span, plateau = spectra[flat], top[flat], span[flat], plateau[flat]
    equal = spectra == top
    clipped = _has_run(equal, 5) | (_has_run(equal, 3) & (top[:, 0] >= HIGH_COUNTS))
    # Dark and intensity corrections roughen a plateau, but it keeps its corners. A band's round top
    # is three times as wide at ten times the depth.
    shoulders = spectra >= top - span / 20
    cornered = shoulders.sum(axis=1) <= 1.4 * plateau.sum(axis=1)
    flat[flat] = clipped | (cornered & _has_run(plateau, 6))
    return np.asarray(flat)


def _has_run(flags: Array, length: int) -> Array:
    for _ in range(length - 1):
        flags = flags[:, 1:] & flags[:, :-1]
    return np.asarray(flags.any(axis=1))
