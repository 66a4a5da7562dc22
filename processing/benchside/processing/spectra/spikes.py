"""Cosmic spikes, told from sharp bands by two things that light has and a cosmic ray has not.

A band has passed through the spectrometer, so it has a skirt. And it usually shows in nearby
spectra too. Either saves a peak, so a one-point inclusion and a single spectrum keep their bands.
"""

import numpy as np

from benchside.processing.spectra.axis import mean_step
from benchside.processing.spectra.peaks import FINE, narrow_peaks, rise_over
from benchside.streams import Array
from benchside.streams.compiled import compiled

NEIGHBOURS = 8  # Rows on each side that a spectrum is compared with.
WINDOW = 17  # Channels around a peak that are looked at.
NARROW, WIDE = 3, 5  # Channels that a spike is tried with.
MIN_HEIGHT = 7.5  # In standard deviations of the noise.
# Silicon and diamond, in 1/cm: the usual substrate and the usual polish. Their lines are as narrow
# as the spectrometer allows, so their skirts show only when they are far above the noise.
NARROW_LINES, LINE_TOLERANCE = (520.7, 1332.5), 4
MIN_HEIGHT_ON_A_LINE = 100


def despike(
    spectra: Array, rows: slice = slice(None), shifts: Array | None = None
) -> tuple[Array, Array]:
    """`spectra[rows]` without their spikes, and how many each had. Rows of zeros are ignored.

    `shifts` is the axis, if it is in 1/cm. The spectra come back in float32.
    """
    on_line = np.zeros(spectra.shape[1], bool)
    if shifts is not None:
        distance = np.abs(np.subtract.outer(NARROW_LINES, shifts)).min(axis=0)
        on_line[:] = distance < LINE_TOLERANCE + mean_step(shifts) / 2
    spectra = np.ascontiguousarray(spectra, np.float32)
    cleaned = spectra[rows].copy()
    counts = np.zeros(len(cleaned), int)
    if spectra.shape[1] > WINDOW:
        _despike(spectra, np.arange(len(spectra))[rows].copy(), on_line, cleaned, counts)
    return cleaned, counts


@compiled
def _despike(spectra: Array, numbers: Array, on_line: Array, cleaned: Array, counts: Array) -> None:
    for row, number in enumerate(numbers):
        first = max(number - NEIGHBOURS, 0)
        group = spectra[first : number + NEIGHBOURS + 1]
        # A tall spike hides a smaller one beside it, so a row that had one is looked at again.
        for _ in range(3):
            found = _one_pass(cleaned[row], group, number - first, on_line)
            counts[row] += found
            if not found:
                break


@compiled
def _one_pass(spectrum: Array, group: Array, place: int, on_line: Array) -> int:
    """Cleans `spectrum`, which stands for the row `place` of `group`. Returns how many went."""
    given, found = spectrum.copy(), 0
    own, nearby = np.empty(WINDOW), np.empty((len(group) - 1, WINDOW))
    for channel, noise in narrow_peaks(given):
        start = min(max(channel - WINDOW // 2, 0), len(given) - WINDOW)
        for c in range(WINDOW):
            own[c] = given[start + c]
            for other in range(len(nearby)):
                nearby[other, c] = group[other + (other >= place), start + c]
        for width in NARROW, WIDE:
            excess, height, certain = _spike_in(own, nearby, channel - start, noise, width)
            if height or _steepest(own) <= MIN_HEIGHT * noise:
                break
        if on_line[channel] and not (certain and height > MIN_HEIGHT_ON_A_LINE * noise):
            continue
        # A spike that spilled over looks like a band on a coarse axis, and a spectrum that is
        # unlike its neighbours may well have bands of its own.
        if height and (certain or _shares_bands(given, start, excess, group, place)):
            found += 1
            for c in range(WINDOW):
                if excess[c]:
                    spectrum[start + c] = own[c] - excess[c]
    return found


@compiled
def _spike_in(
    own: Array, nearby: Array, peak: int, noise: float, width: int
) -> tuple[Array, float, bool]:
    """The counts that a spike of at most `width` channels added, and the most in one channel.

    That is 0 if there is no spike. Also whether it is certain: narrow, with no skirt at all.
    """
    start = _fullest_core(own, peak, width)
    stop = start + width
    excess = _unexplained(own, nearby, start, stop)
    height = total = squares = scatter = 0.0
    ground = np.inf
    for c in range(WINDOW):
        ground = min(ground, own[c] - excess[c])
        if start <= c < stop:
            height, total = max(height, excess[c]), total + excess[c]
            squares += max(excess[c], 0.0) ** 2
        else:
            scatter += excess[c] ** 2 / (WINDOW - width - 3)
    # The top of a strong band is noisier, and differs more between points, than its flanks.
    band = own[peak] - excess[peak] - ground
    # A spike's other channels are evidence too, though less: neighbouring channels share noise.
    evidence = np.sqrt((height**2 + squares) / 2)
    if evidence <= MIN_HEIGHT * max(noise, np.sqrt(scatter)) + 0.1 * band:
        return excess, 0.0, False

    skirt = _skirt(excess, start, stop)
    if width == NARROW:
        spill = max(0.015 * height, 0.1 * (total - height) / 2)
        bare = skirt < min(max(2.5 * noise, spill), 0.18 * height)
    else:
        # This is as wide as a sharp band, so it must also rise like a wall.
        wall, breadth = _steepest(excess) > 0.6 * height + 2 * noise, 0
        for counts in excess:
            breadth += counts > 0.25 * height
        bare = skirt < 2 * noise and wall and breadth > 3 and height > 2 * MIN_HEIGHT * noise

    # A band that a neighbour has too is explained once the core takes part in the fit.
    left, remains, most = _unexplained(own, nearby, start, start), False, 0.0
    for c in range(start, stop):
        remains |= left[c] > 0.35 * height
    for c in range(WINDOW):
        excess[c] *= bare and remains and start - 1 <= c <= stop and excess[c] > 2 * noise
        most = max(most, excess[c])
    return excess, most, width == NARROW and skirt < max(2.5 * noise, 0.003 * height)


@compiled
def _fullest_core(own: Array, peak: int, width: int) -> int:
    """The start of the `width` channels that hold the peak and have the most counts."""
    level, best, most = np.empty(WINDOW), 0, -np.inf
    _off_line(own, _line_weights(peak, peak), level)
    for back in range(width):
        start, counts = min(max(peak - back, 0), WINDOW - width), 0.0
        for c in range(start, start + width):
            counts += level[c]
        if counts > most:
            best, most = start, counts
    return best


@compiled
def _skirt(excess: Array, start: int, stop: int) -> float:
    """How far the channels beside the core stand above those further out."""
    beside = outer = 0.0
    for c in range(WINDOW):
        beside += excess[c] * (c == start - 1 or c == stop)
        outer += excess[c] * (c < start - 1 or c > stop)
    sides = (start > 0) + (stop < WINDOW)
    return beside / sides - outer / (WINDOW - (stop - start) - sides)


@compiled
def _steepest(window: Array) -> float:
    step = 0.0
    for c in range(WINDOW - 1):
        step = max(step, abs(window[c + 1] - window[c]))
    return step


@compiled
def _shares_bands(spectrum: Array, start: int, excess: Array, group: Array, place: int) -> bool:
    """Whether the bands of `spectrum`, less `excess`, are mostly those of another of `group`."""
    spectrum, reach = spectrum.copy(), WINDOW // 2
    for c in range(WINDOW):
        spectrum[start + c] -= excess[c]
    own, roughness = rise_over(spectrum, reach), 0.0
    for rise in rise_over(spectrum, FINE):
        roughness += abs(rise)
    power = _dot(own, own)
    allowed = 0.4 * power + 1.3 * np.pi / 2 * roughness**2 / len(own)
    for row in range(len(group)):
        other = rise_over(group[row], reach)
        explained = max(_dot(other, own), 0.0) ** 2 / max(_dot(other, other), 1e-30)
        if row != place and power - explained < allowed:
            return True
    return False


@compiled
def _dot(one: Array, other: Array) -> float:
    total = 0.0
    for c in range(len(one)):
        total += np.float64(one[c]) * other[c]
    return total


@compiled
def _unexplained(own: Array, nearby: Array, start: int, stop: int) -> Array:
    """`own` less a line and a multiple of the best of `nearby`, fitted outside `start:stop`."""
    weights = _line_weights(start, stop)
    target, other, left = np.empty(WINDOW), np.empty(WINDOW), np.empty(WINDOW)
    _off_line(own, weights, target)
    _off_line(own, weights, left)
    best = 0.0
    for neighbour in nearby:
        _off_line(neighbour, weights, other)
        overlap = power = 0.0
        for c in range(WINDOW):
            overlap += weights[0, c] * other[c] * target[c]
            power += weights[0, c] * other[c] * other[c]
        # Magnified without limit, some neighbour's noise would explain any spike.
        scale = min(max(overlap, 0.0) / max(power, 1e-30), 4.0)
        gain = scale * (2 * overlap - scale * power)
        if gain > best:
            best = gain
            for c in range(WINDOW):
                left[c] = target[c] - scale * other[c]
    return left


@compiled
def _line_weights(start: int, stop: int) -> Array:
    """For a least-squares line outside `start:stop`: the weights of its level and of its slope,
    and each channel's distance from its centre."""
    weights, count, centre, spread = np.empty((3, WINDOW)), WINDOW - (stop - start), 0.0, 0.0
    for c in range(WINDOW):
        weights[0, c] = (not start <= c < stop) / count
        centre += weights[0, c] * c
        spread += weights[0, c] * c * c
    for c in range(WINDOW):
        weights[1, c] = weights[0, c] * (c - centre) / (spread - centre**2)
        weights[2, c] = c - centre
    return weights


@compiled
def _off_line(curve: Array, weights: Array, left: Array) -> None:
    height = rise = 0.0
    for c in range(WINDOW):
        height += weights[0, c] * curve[c]
        rise += weights[1, c] * curve[c]
    for c in range(WINDOW):
        left[c] = curve[c] - height - rise * weights[2, c]
