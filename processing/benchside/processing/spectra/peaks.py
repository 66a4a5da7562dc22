"""Finding everything narrow that stands out of a spectrum, be it a spike or a band."""

import math
from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchside.processing.compiled import compiled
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
    near = row, np.clip(channel - size // 2, 0, last - size)
    coarse, fine = (sliding_window_view(r, size, axis=1)[near] for r in (rise, fine_rise))
    noise = np.minimum(_deviation(coarse, 0.67), 1.5 * _deviation(fine, 0.5))
    noise = np.maximum(noise, floor[row])
    stands_out = rise[row, channel] > MIN_RISE * noise
    return row[stands_out], channel[stands_out], noise[stands_out].astype(float)


def noise_level(spectra: Array) -> Array:
    """The standard deviation of each row's noise."""
    return _deviation(rise_over(np.ascontiguousarray(spectra, float), 3), 0.5)


@compiled
def rise_over(spectra: Array, reach: int) -> Array:
    """How far each channel lies above the mean of the two that are `reach` away, or mirrored."""
    rise, last = np.empty(spectra.shape, spectra.dtype), spectra.shape[1] - 1
    half = spectra.dtype.type(0.5)
    for row in range(len(spectra)):
        values, out = spectra[row], rise[row]
        middle, inner, right = values[reach:], out[reach:], values[2 * reach :]
        for c in range(len(right)):
            inner[c] = middle[c] - half * (values[c] + right[c])
        for c in range(min(reach, last + 1)):
            mirrored, far = min(reach - c, last), min(c + reach, last)
            out[c] = values[c] - half * (values[mirrored] + values[far])
            out[last - c] = values[last - c] - half * (values[last - mirrored] + values[last - far])
    return rise


def _deviation(rise: Array, quantile: float) -> Array:
    """The noise behind each row of `rise`, from a quantile that peaks do not move."""
    rank = int(quantile * rise.shape[1])
    normal = NormalDist(sigma=math.sqrt(1.5)).inv_cdf((1 + quantile) / 2)
    sizes = np.abs(rise)
    sizes.partition(rank)
    return np.asarray(sizes[:, rank] / normal)
