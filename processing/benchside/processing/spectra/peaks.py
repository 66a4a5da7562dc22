"""Finding everything narrow that stands out of a spectrum, be it a spike or a band."""

import math
from statistics import NormalDist

import numpy as np

from benchside.streams import Array

NOISE_CHANNELS = 160
MIN_RISE = 4.5  # In standard deviations of the noise.


def narrow_peaks(spectra: Array) -> tuple[Array, Array, Array]:
    """The row and channel of each peak, and the standard deviation of the noise around it."""
    rise, fine_rise = rise_over(spectra, 3), rise_over(spectra, 1)
    # Sparse counts can be mostly equal, and made-up spectra have no noise at all.
    floor = np.maximum((spectra == np.rint(spectra)).all(axis=1), 1e-4 * np.ptp(spectra, axis=1))
    usual = np.maximum(_deviation(rise, 0.4), floor)
    row, channel = np.divmod(np.flatnonzero(rise > MIN_RISE * usual[:, None]), rise.shape[1])
    last = spectra.shape[1] - 1
    around = np.clip(channel[:, None] + np.arange(-2, 3), 0, last)
    sharpness = rise[row[:, None], around] + fine_rise[row[:, None], around]
    highest = around[np.arange(len(row)), sharpness.argmax(axis=1)] == channel
    row, channel = row[highest], channel[highest]

    # Shot noise follows the signal, so it is measured near each peak. Bands inflate the coarse
    # measure, and resampling or smoothing deflates the fine one.
    size = min(NOISE_CHANNELS, last)
    near = row[:, None], np.clip(channel - size // 2, 0, last - size)[:, None] + np.arange(size)
    noise = np.minimum(_deviation(rise[near], 0.67), 1.5 * _deviation(fine_rise[near], 0.5))
    noise = np.maximum(noise, floor[row])
    stands_out = rise[row, channel] > MIN_RISE * noise
    return row[stands_out], channel[stands_out], noise[stands_out].astype(float)


def noise_level(spectra: Array) -> Array:
    """The standard deviation of each row's noise."""
    return _deviation(rise_over(spectra, 3), 0.5)


def rise_over(spectra: Array, reach: int) -> Array:
    """How far each channel lies above the mean of the two that are `reach` away."""
    padded = np.hstack([spectra[:, reach:0:-1], spectra, spectra[:, -2 : -2 - reach : -1]])
    rise: Array = padded[:, : -2 * reach] + padded[:, 2 * reach :]
    rise *= -0.5
    rise += spectra
    return rise


def _deviation(rise: Array, quantile: float) -> Array:
    """The noise behind each row of `rise`, from a quantile that peaks do not move."""
    rank = int(quantile * rise.shape[1])
    normal = NormalDist(sigma=math.sqrt(1.5)).inv_cdf((1 + quantile) / 2)
    return np.asarray(np.partition(np.abs(rise), rank)[:, rank] / normal)
