"""Cosmic spikes, told from sharp bands by two things that light has and a cosmic ray has not.

A band has passed through the spectrometer, so it has a skirt. And it usually shows in nearby
spectra too. Either saves a peak, so a one-point inclusion and a single spectrum keep their bands.
"""

import math
from statistics import NormalDist

import numpy as np

from benchside.streams import Array

NEIGHBOURS = 8  # Rows on each side that a spectrum is compared with.
WINDOW = 17  # Channels around a peak that are looked at.
NOISE_CHANNELS = 64
MIN_HEIGHT = 7.5  # In standard deviations of the noise.


def despike(spectra: Array, rows: slice = slice(None)) -> tuple[Array, Array]:
    """`spectra[rows]` without their spikes, and how many each had. Rows of zeros are ignored."""
    first = rows.indices(len(spectra))[0]
    cleaned = spectra[rows].astype(np.result_type(spectra, np.float32))
    if spectra.shape[1] < WINDOW:
        return cleaned, np.zeros(len(cleaned), int)
    row, channel, noise = _peaks(cleaned)
    start = np.clip(channel - WINDOW // 2, 0, spectra.shape[1] - WINDOW)
    window = start[:, None] + np.arange(WINDOW)
    offsets = np.delete(np.arange(-NEIGHBOURS, NEIGHBOURS + 1), NEIGHBOURS)
    others = first + row[:, None] + offsets
    nearby = spectra[np.clip(others, 0, len(spectra) - 1)[..., None], window[:, None]].astype(float)
    nearby[(others < 0) | (others >= len(spectra))] = 0
    own = cleaned[row[:, None], window].astype(float)

    excess = _spike_in(own, nearby, channel - start, noise, width=3)
    wide = _spike_in(own, nearby, channel - start, noise, width=5)
    excess = np.where(excess.any(axis=1, keepdims=True), excess, wide)
    peak, place = np.nonzero(excess)
    cleaned[row[peak], window[peak, place]] = (own - excess)[peak, place]
    return cleaned, np.bincount(row[excess.any(axis=1)], minlength=len(cleaned))


def _peaks(spectra: Array) -> tuple[Array, Array, Array]:
    """Row, channel and local noise of everything narrow that stands out, be it spike or band."""
    rise, fine_rise = _rise(spectra, 3), _rise(spectra, 1)
    # Sparse counts can be mostly equal, and made-up spectra have no noise at all.
    floor = np.maximum((spectra == np.rint(spectra)).all(axis=1), 1e-4 * np.ptp(spectra, axis=1))
    usual = np.maximum(_deviation(rise, 0.4), floor)
    row, channel = np.nonzero(rise > 4.5 * usual[:, None])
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
    stands_out = rise[row, channel] > 4.5 * noise
    return row[stands_out], channel[stands_out], noise[stands_out].astype(float)


def _rise(spectra: Array, reach: int) -> Array:
    """How far each channel lies above the mean of the two that are `reach` away."""
    padded = np.pad(spectra, ((0, 0), (reach, reach)), mode="reflect")
    return np.asarray(spectra - (padded[:, : -2 * reach] + padded[:, 2 * reach :]) / 2)


def _deviation(rise: Array, quantile: float) -> Array:
    """The noise of the spectra behind each row of `rise`, from a quantile that peaks do not move."""
    rank = int(quantile * rise.shape[1])
    normal = NormalDist(sigma=math.sqrt(1.5)).inv_cdf((1 + quantile) / 2)
    return np.asarray(np.partition(np.abs(rise), rank)[:, rank] / normal)


def _spike_in(own: Array, nearby: Array, peak: Array, noise: Array, width: int) -> Array:
    """The counts that a spike of at most `width` channels added to each window, or else zeros."""
    each, place = np.arange(len(own)), np.arange(WINDOW)
    everywhere = np.ones(own.shape, bool)
    # Of the cores that hold the peak, the one with the most counts.
    starts = np.clip(peak[:, None] - np.arange(width), 0, WINDOW - width)
    cores = (place >= starts[..., None]) & (place < starts[..., None] + width)
    best = (cores * _off_line(own[:, None], everywhere)).sum(axis=2).argmax(axis=1)
    core, start = cores[each, best], starts[each, best][:, None]

    excess = _unexplained(own, nearby, ~core)
    height = (excess * core).max(axis=1)
    scatter = np.sqrt((excess**2 * ~core).sum(axis=1) / (WINDOW - width - 3))
    # The top of a strong band is noisier, and differs more between points, than its flanks.
    band = (own - excess)[each, peak] - (own - excess).min(axis=1)
    tall = height > MIN_HEIGHT * np.maximum(noise, scatter) + 0.1 * band

    beside = (place == start - 1) | (place == start + width)
    outer = ~core & ~beside
    skirt = (excess * beside).sum(axis=1) / beside.sum(axis=1)
    skirt -= (excess * outer).sum(axis=1) / outer.sum(axis=1)
    if width <= 3:
        bare = skirt < np.clip(2.5 * noise, 0.015 * height, 0.18 * height)
    else:
        # This is as wide as a sharp band, so it must also rise like a wall.
        wall = np.abs(np.diff(excess)).max(axis=1) > 0.6 * height + 2 * noise
        broad = (excess > 0.25 * height[:, None]).sum(axis=1) > 3
        bare = (skirt < 2 * noise) & wall & broad & (height > 2 * MIN_HEIGHT * noise)

    alone = (_unexplained(own, nearby, everywhere) * core).max(axis=1) > 0.35 * height
    hit = core & (excess > 2 * noise[:, None]) & (tall & bare & alone)[:, None]
    return np.asarray(excess * hit)


def _unexplained(own: Array, nearby: Array, fitted: Array) -> Array:
    """`own` less a line and a multiple of the best of `nearby`, both fitted where `fitted`."""
    target, guides = _off_line(own[:, None], fitted), _off_line(nearby, fitted)
    weighted = guides * fitted[:, None]
    overlap = np.maximum((weighted * target).sum(axis=2), 0)
    power = np.maximum((weighted * guides).sum(axis=2), 1e-30)
    # Magnified without limit, some neighbour's noise would explain any spike.
    scale = np.minimum(overlap / power, 4)
    best = np.arange(len(own)), (scale * (2 * overlap - scale * power)).argmax(axis=1)
    return np.asarray(target[:, 0] - scale[best][:, None] * guides[best])


def _off_line(curves: Array, fitted: Array) -> Array:
    """Each window's `curves`, less their least-squares lines through the channels `fitted`."""
    share = (fitted / fitted.sum(axis=1, keepdims=True))[:, None]
    t = np.arange(WINDOW) - (share * np.arange(WINDOW)).sum(axis=2, keepdims=True)
    slope = (share * t * curves).sum(axis=2, keepdims=True) / (share * t**2).sum(2, keepdims=True)
    return np.asarray(curves - (share * curves).sum(axis=2, keepdims=True) - slope * t)
