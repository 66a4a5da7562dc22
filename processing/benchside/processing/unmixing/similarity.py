"""How alike spectra are, even if two instruments measured them."""

import numpy as np

from benchside.processing.spectra.axis import RAMAN_SHIFT, mean_step
from benchside.streams import Array, Constant

# The width at half height of a blur that hides the usual differences in resolution and calibration.
BLUR_PER_CM = 10
# Nearer to the laser line, a spectrum shows the instrument's filter as much as the sample.
LOWEST_SHIFT = 100


class Matcher:
    """Pearson's correlation with each reference, over the channels where that is not NaN."""

    def __init__(self, references: Array, axis: Constant) -> None:
        width = BLUR_PER_CM / mean_step(axis.value) if axis.unit == RAMAN_SHIFT else 1e-3
        reach = min(int(1.3 * width), len(axis.value) // 4)
        kernel = 0.5 ** (2 * np.arange(-reach, reach + 1) / width) ** 2
        self.kernel = kernel / kernel.sum()
        is_filter = (axis.value < LOWEST_SHIFT) & (axis.unit == RAMAN_SHIFT)
        if is_filter.mean() < 0.5:
            references = np.where(is_filter, np.nan, references)
        references = self._blurred(references)
        self.covered = np.isfinite(references).astype(float)
        self.counts = np.maximum(self.covered.sum(axis=1), 1)
        references = np.nan_to_num(references)
        means = references.sum(axis=1) / self.counts
        self.centred = (references - means[:, None]) * self.covered

    def scores(self, spectra: Array) -> Array:
        """Spectra by references, from -1 to 1. It is 0 where either is flat."""
        rows = self._blurred(spectra - spectra[:, :1].astype(float))
        squares = rows**2 @ self.covered.T - (rows @ self.covered.T) ** 2 / self.counts
        lengths = np.sqrt(np.maximum(squares, 0) * (self.centred**2).sum(axis=1))
        return np.asarray(rows @ self.centred.T / np.where(lengths > 0, lengths, np.inf))

    def _blurred(self, rows: Array) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(rows, len(self.kernel), axis=1)
        return np.asarray(np.einsum("rcw,w->rc", windows, self.kernel))
