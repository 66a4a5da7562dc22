"""Cosmic spikes, told from sharp bands by two things that light has and a cosmic ray has not.

A band has passed through the spectrometer, so it has a skirt. And it usually shows in nearby
spectra too. Either saves a peak, so a one-point inclusion and a single spectrum keep their bands.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchside.processing.compiled import compiled
from benchside.processing.spectra.axis import mean_step
from benchside.processing.spectra.peaks import narrow_peaks, rise_over
from benchside.streams import Array

NEIGHBOURS = 8  # Rows on each side that a spectrum is compared with.
WINDOW = 17  # Channels around a peak that are looked at.
MIN_HEIGHT = 7.5  # In standard deviations of the noise.
# Silicon and diamond, in 1/cm: the usual substrate and the usual polish. Their lines are as narrow
# as the spectrometer allows, so their skirts show only when they are far above the noise.
NARROW_LINES, LINE_TOLERANCE = (520.7, 1332.5), 4
MIN_HEIGHT_ON_A_LINE = 100


def despike(
    spectra: Array, rows: slice = slice(None), shifts: Array | None = None
) -> tuple[Array, Array]:
    """`spectra[rows]` without their spikes, and how many each had. Rows of zeros are ignored.

    `shifts` is the axis, if it is in 1/cm.
    """
    on_line = np.zeros(spectra.shape[1], bool)
    if shifts is not None:
        distance = np.abs(shifts[:, None] - NARROW_LINES).min(axis=1)
        on_line = distance < LINE_TOLERANCE + mean_step(shifts) / 2
    numbers = np.arange(len(spectra))[rows]
    cleaned = spectra[rows].astype(np.result_type(spectra, np.float32))
    counts = np.zeros(len(cleaned), int)
    suspects = np.arange(len(cleaned) if spectra.shape[1] > WINDOW else 0)
    # A tall spike hides a smaller one beside it, so rows that had one are looked at again.
    for _ in range(3):
        if not len(suspects):
            break
        cleaned[suspects], found = _one_pass(cleaned[suspects], numbers[suspects], spectra, on_line)
        counts[suspects] += found
        suspects = suspects[found > 0]
    return cleaned, counts


def _one_pass(
    suspects: Array, numbers: Array, spectra: Array, on_line: Array
) -> tuple[Array, Array]:
    """Cleans `suspects` in place. They stand for the rows `numbers` of `spectra`."""
    row, channel, noise = narrow_peaks(suspects)
    start = np.clip(channel - WINDOW // 2, 0, spectra.shape[1] - WINDOW)
    window = start[:, None] + np.arange(WINDOW)
    others = numbers[row, None] + np.delete(np.arange(-NEIGHBOURS, NEIGHBOURS + 1), NEIGHBOURS)
    exists = (others >= 0) & (others < len(spectra))
    nearby = sliding_window_view(spectra, WINDOW, axis=1)[others * exists, start[:, None]]
    nearby[~exists] = 0
    own = suspects[row[:, None], window].astype(float)

    nearby, peak = nearby.astype(float), channel - start
    excess, certain = _spike_in(own, nearby, peak, noise, 3)
    steep = ~excess.any(axis=1) & (np.abs(np.diff(own)).max(axis=1) > MIN_HEIGHT * noise)
    if steep.any():
        excess[steep] = _spike_in(own[steep], nearby[steep], peak[steep], noise[steep], 5)[0]
    excess[on_line[channel] & ~(certain & (excess.max(axis=1) > MIN_HEIGHT_ON_A_LINE * noise))] = 0
    # A spike that spilled over looks like a band on a coarse axis, and a spectrum that is unlike
    # its neighbours may well have bands of its own.
    for i in np.flatnonzero(excess.any(axis=1) & ~certain):
        group = np.vstack([suspects[row[i]], spectra[others[i, exists[i]]]], dtype=float)
        group[0, window[i]] -= excess[i]
        excess[i] *= _shares_bands(group)
    hit, place = np.nonzero(excess)
    suspects[row[hit], window[hit, place]] = (own - excess)[hit, place]
    return suspects, np.bincount(row[excess.any(axis=1)], minlength=len(suspects))


def _spike_in(
    own: Array, nearby: Array, peak: Array, noise: Array, width: int
) -> tuple[Array, Array]:
    """The counts that a spike of at most `width` channels added to each window, or else zeros.

    Also whether it is certain, by having no skirt at all.
    """
    each, place = np.arange(len(own)), np.arange(WINDOW)
    everywhere = np.ones(own.shape, bool)
    # Of the cores that hold the peak, the one with the most counts.
    starts = np.clip(peak[:, None] - np.arange(width), 0, WINDOW - width)
    cores = (place >= starts[..., None]) & (place < starts[..., None] + width)
    level = _unexplained(own, nearby[:, :0].copy(), everywhere)
    best = np.einsum("pkc,pc->pk", cores, level).argmax(axis=1)
    core, start = cores[each, best], starts[each, best][:, None]

    excess = _unexplained(own, nearby, ~core)
    height = (excess * core).max(axis=1)
    scatter = np.sqrt((excess**2 * ~core).sum(axis=1) / (WINDOW - width - 3))
    # The top of a strong band is noisier, and differs more between points, than its flanks.
    band = (own - excess)[each, peak] - (own - excess).min(axis=1)
    # A spike's other channels are evidence too, though less: neighbouring channels share noise.
    squares = (np.maximum(excess * core, 0) ** 2).sum(axis=1)
    evidence = np.sqrt((height**2 + squares) / 2)
    tall = evidence > MIN_HEIGHT * np.maximum(noise, scatter) + 0.1 * band

    # The skirt is how far the two channels beside the core stand above those further out.
    beside = (place == start - 1) | (place == start + width)
    outer = ~core & ~beside
    skirt = (excess * beside).sum(axis=1) / beside.sum(axis=1)
    skirt -= (excess * outer).sum(axis=1) / outer.sum(axis=1)
    if width <= 3:
        shoulders = ((excess * core).sum(axis=1) - height) / 2
        spill = np.maximum(0.015 * height, 0.1 * shoulders)
        bare = skirt < np.clip(2.5 * noise, spill, 0.18 * height)
    else:
        # This is as wide as a sharp band, so it must also rise like a wall.
        wall = np.abs(np.diff(excess)).max(axis=1) > 0.6 * height + 2 * noise
        broad = (excess > 0.25 * height[:, None]).sum(axis=1) > 3
        bare = (skirt < 2 * noise) & wall & broad & (height > 2 * MIN_HEIGHT * noise)

    # A band that a neighbour has too is explained once the core takes part in the fit.
    spike = tall & bare
    left = _unexplained(own[spike], nearby[spike], everywhere[spike])
    spike[spike] = (left * core[spike]).max(axis=1) > 0.35 * height[spike]
    hit = ~outer & (excess > 2 * noise[:, None]) & spike[:, None]
    return excess * hit, hit.any(axis=1) & (skirt < np.maximum(2.5 * noise, 0.003 * height))


def _shares_bands(group: Array) -> bool:
    """Whether the first spectrum's bands are mostly those of one of the others."""
    bands = rise_over(group, WINDOW // 2)
    own, others = bands[0], bands[1:]
    explained = np.maximum(others @ own, 0) ** 2 / np.maximum((others**2).sum(axis=1), 1e-30)
    from_noise = np.pi / 2 * np.abs(rise_over(group[:1], 1)).sum() ** 2 / len(own)
    allowed = 0.4 * (own @ own) + 1.3 * from_noise
    return bool((own @ own - explained < allowed).any())


@compiled
def _unexplained(own: Array, nearby: Array, fitted: Array) -> Array:
    """`own` less a line and a multiple of the best of `nearby`, both fitted where `fitted`."""
    left = np.empty(own.shape)
    target, other = np.empty(WINDOW), np.empty(WINDOW)
    level, slope = np.empty(WINDOW), np.empty(WINDOW)
    for peak in range(len(own)):
        count = centre = spread = 0.0
        for c in range(WINDOW):
            count += fitted[peak, c]
            centre += fitted[peak, c] * c
            spread += fitted[peak, c] * c * c
        centre /= count
        spread -= count * centre**2
        for c in range(WINDOW):
            level[c], slope[c] = fitted[peak, c] / count, fitted[peak, c] * (c - centre) / spread
        _off_line(own[peak], level, slope, centre, target)
        for c in range(WINDOW):
            left[peak, c] = target[c]
        best = 0.0
        for neighbour in nearby[peak]:
            _off_line(neighbour, level, slope, centre, other)
            overlap = power = 0.0
            for c in range(WINDOW):
                overlap += level[c] * other[c] * target[c]
                power += level[c] * other[c] * other[c]
            # Magnified without limit, some neighbour's noise would explain any spike.
            scale = min(max(overlap, 0.0) / max(power, 1e-30), 4.0)
            gain = scale * (2 * overlap - scale * power)
            if gain > best:
                best = gain
                for c in range(WINDOW):
                    left[peak, c] = target[c] - scale * other[c]
    return left


@compiled
def _off_line(curve: Array, level: Array, slope: Array, centre: float, left: Array) -> None:
    """`curve` less its least-squares line, whose level and slope are these weighted sums of it."""
    height = rise = 0.0
    for c in range(WINDOW):
        height += level[c] * curve[c]
        rise += slope[c] * curve[c]
    for c in range(WINDOW):
        left[c] = curve[c] - height - rise * (c - centre)
