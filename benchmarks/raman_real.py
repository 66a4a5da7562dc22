"""The real exports in ../shared/data/raman, and spikes to add to them."""

from pathlib import Path

import numpy as np

from benchside.drivers.hr800.driver import HR800
from benchside.drivers.hr800.settings import HR800Settings
from benchside.processing.spectra.masks import saturated, unmeasured
from benchside.processing.spectra.spikes import despike
from benchside.streams import MemoryOutlet

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data" / "raman"
SPIKE_SHAPES = [[1], [1, 0.6], [1, 1], [0.5, 1, 0.5], [1, 1, 1], [0.3, 1, 0.8]]


def read(path):
    out = MemoryOutlet()
    HR800(HR800Settings(folder=path.parent)).read([path], out)
    [segment] = out.segments
    return segment


def good_spectra(path):
    spectra = read(path)["intensity"]
    return spectra[~(unmeasured(spectra) | saturated(spectra))]


def shifts_of(path):
    axis = read(path).layout.constants["spectral_axis"]
    return axis.value if axis.unit == "1/cm" else None


def noise_of(spectra):
    curvature = spectra[:, 6:] - 2 * spectra[:, 3:-3] + spectra[:, :-6]
    return np.median(np.abs(curvature), axis=1) / 0.6745 / np.sqrt(6)


def added_band_kept(spectra, shifts, position, height):
    """Adds real silicon's band, moved to `position`, to every tenth spectrum. Did each keep it?"""
    silicon = read(FOLDER / "single_silicon_633.txt")
    axis, counts = silicon["spectral_axis"], silicon["intensity"][0]
    band = np.interp(shifts - position + 520.7, axis, counts - np.median(counts))
    band *= np.abs(shifts - position) < 100
    spectra = spectra[:200].copy()
    spectra[::10] += height * noise_of(spectra[::10])[:, None] * band / band.max()
    changed = despike(spectra, shifts=shifts)[0] != spectra
    return ~changed[::10, np.abs(shifts - position) < 10].any(axis=1)


def added_spikes_removed(spectra, shifts, heights, count, seed=0):
    """Adds about `count` spikes, one to every third spectrum, and says of each whether it went.

    `heights` is a range, in standard deviations of the spectrum's noise. A spike has gone when what
    is left of it is under a quarter of its height, or under four standard deviations.
    """
    rng = np.random.default_rng(seed)
    spectra = despike(spectra, shifts=shifts)[0]
    noise, outcomes = noise_of(spectra), []
    while len(outcomes) < count:
        rows = rng.choice(len(spectra), len(spectra) // 3, replace=False)[:count]
        added = np.zeros_like(spectra)
        for row in rows:
            shape = np.array(SPIKE_SHAPES[rng.integers(len(SPIKE_SHAPES))])
            start = rng.integers(spectra.shape[1] - len(shape) + 1)
            height = noise[row] * np.exp(rng.uniform(*np.log(heights)))
            added[row, start : start + len(shape)] = height * shape
        cleaned = despike(spectra + added, shifts=shifts)[0]
        left = (np.abs(cleaned - spectra) * (added > 0)).max(axis=1)
        outcomes += list((left < np.maximum(added.max(axis=1) / 4, 4 * noise))[rows])
    return np.array(outcomes)
