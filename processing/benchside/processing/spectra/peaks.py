"""Finding everything narrow that stands out of a spectrum, be it a spike or a band."""

import math
from statistics import NormalDist

import numpy as np

from benchside.streams import Array
from benchside.streams.compiled import compiled

# Reaches, in channels. As plain integers, each would have `rise_over` compiled once more.
COARSE, FINE = np.int64(3), np.int64(1)
NOISE_CHANNELS = 160
LANES = 64  # A loop over a multiple of this leaves no slow remainder.
MIN_RISE = 4.5  # In standard deviations of the noise.
# Quantiles of a rise's size, each with its value for noise of deviation 1.
LOW, MIDDLE, HIGH = (
    (share, NormalDist(sigma=math.sqrt(1.5)).inv_cdf((1 + share) / 2)) for share in (0.4, 0.5, 0.67)
)


def noise_level(spectra: Array) -> Array:
    """The standard deviation of each row's noise."""
    return _noise_levels(np.ascontiguousarray(spectra, np.float32))


@compiled
def narrow_peaks(spectrum: Array) -> list[tuple[int, float]]:
    """The channel of each peak, and the standard deviation of the noise around it."""
    rise, fine_rise, last = (
        rise_over(spectrum, COARSE),
        rise_over(spectrum, FINE),
        len(spectrum) - 1,
    )
    floor = _least_noise(spectrum)
    least_rise, peaks = MIN_RISE * max(_deviation(rise, LOW), floor), []
    for channel in range(len(rise)):
        if rise[channel] > least_rise and _is_sharpest(rise, fine_rise, channel):
            # Shot noise follows the signal, so it is measured near each peak. Bands inflate the
            # coarse measure, and resampling or smoothing deflates the fine one.
            size = min(NOISE_CHANNELS, last)
            start = min(max(channel - size // 2, 0), last - size)
            coarse = _deviation(rise[start : start + size], HIGH)
            fine = _deviation(fine_rise[start : start + size], MIDDLE)
            noise = max(min(coarse, 1.5 * fine), floor)
            if rise[channel] > MIN_RISE * noise:
                peaks.append((channel, noise))
    return peaks


@compiled
def rise_over(spectrum: Array, reach: int | np.int64) -> Array:
    """How far each channel lies above the mean of the two that are `reach` away, or mirrored."""
    rise, last, half = np.empty(len(spectrum), np.float32), len(spectrum) - 1, np.float32(0.5)
    middle, inner, right = spectrum[reach:], rise[reach:], spectrum[2 * reach :]
    for c in range(len(right)):
        inner[c] = middle[c] - half * (spectrum[c] + right[c])
    for c in range(min(reach, last + 1)):
        mirrored, far = min(reach - c, last), min(c + reach, last)
        rise[c] = spectrum[c] - half * (spectrum[mirrored] + spectrum[far])
        rise[last - c] = spectrum[last - c] - half * (
            spectrum[last - mirrored] + spectrum[last - far]
        )
    return rise


@compiled
def _noise_levels(spectra: Array) -> Array:
    levels = np.empty(len(spectra))
    for row in range(len(spectra)):
        levels[row] = _deviation(rise_over(spectra[row], COARSE), MIDDLE)
    return levels


@compiled
def _least_noise(spectrum: Array) -> float:
    """Sparse counts can be mostly equal, and made-up spectra have no noise at all."""
    low = high = spectrum[0]
    is_counts = True
    for c in range(len(spectrum)):
        low, high = min(low, spectrum[c]), max(high, spectrum[c])
        is_counts &= spectrum[c] == np.rint(spectrum[c])
    return float(max(1.0 * is_counts, 1e-4 * (high - low)))


@compiled
def _is_sharpest(rise: Array, fine_rise: Array, channel: int) -> bool:
    """Among the two channels on each side. Of equals, the first is."""
    own = rise[channel] + fine_rise[channel]
    for c in range(max(channel - 2, 0), min(channel + 3, len(rise))):
        other = rise[c] + fine_rise[c]
        if other > own or (other == own and c < channel):
            return False
    return True


@compiled
def _deviation(rise: Array, quantile: tuple[float, float]) -> float:
    """The noise behind `rise`, to 0.2%, from a quantile that peaks do not move.

    Positive floats are in the order of their bits. So the quantile's leading 16 are found one by
    one, by counting, which vectorizes as no sorting does.
    """
    share, normal = quantile
    bits, rank, found = rise.view(np.uint32), int(share * len(rise)), 0
    leading = np.full((len(rise) + LANES - 1) // LANES * LANES, 0xFFFF, np.uint16)
    for c in range(len(bits)):
        leading[c] = (bits[c] + (1 << 14)) >> 15  # Rounded. The sign falls off the top.
    for bit in range(15, -1, -1):
        if _count_below(leading, np.uint16(found | (1 << bit))) <= rank:
            found |= 1 << bit
    return float(np.uint32(found << 15).view(np.float32) / normal)


@compiled
def _count_below(values: Array, limit: np.uint16) -> np.int32:
    count = np.int32(0)
    for c in range(len(values)):
        count = np.int32(count + (values[c] < limit))
    return count
