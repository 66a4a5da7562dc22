"""How true the default baseline, `bands`, `unmix` and `match` are, against known answers."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.raman_chain import spectra
from benchmarks.raman_real import FOLDER, read
from benchside.processing.spectra.bands_stage import Bands
from benchside.processing.spectra.stage import CleanSpectra
from benchside.processing.unmixing.match_stage import Match
from benchside.processing.unmixing.unmix_stage import Unmix
from benchside.simulators.hr800 import Conditions, band_spectrum, dentin_map, mixture_map
from benchside.testing import run_stage

COUNTS = 600
SEEDS = range(100, 110)
CARBON = [(1350, 0.9, 220), (1590, 1, 100)]
# The ends of the axis, and each band's position, height and width. The first band is measured.
BROAD_BANDS = {
    "carbon D, 150 to 1850": (150, 1850, CARBON),
    "carbon D, 1000 to 1800": (1000, 1800, CARBON),
    "glass": (150, 1400, [(450, 1, 220), (800, 0.25, 80), (1070, 0.5, 160)]),
    "water": (2600, 3900, [(3430, 1, 240), (3230, 0.85, 220)]),
}
FLUORESCENCE = {
    "hump": lambda x: np.exp(-0.5 * ((x - 1100) / 450) ** 2),
    "hump at one end": lambda x: np.exp(-0.5 * ((x - 1600) / 450) ** 2),
    "narrow hump": lambda x: np.exp(-0.5 * ((x - 1100) / 300) ** 2),
    "decay": lambda x: np.exp(-(x - 350) / 400),
    "rise": lambda x: 1 / (1 + np.exp(-(x - 1000) / 250)),
}
DENTIN_BANDS = {
    "phosphate": (920, 990),
    "carbonate": (1045, 1100),
    "amide_iii": (1200, 1310),
    "amide_i": (1600, 1720),
}


def clean(intensity, axis, **settings):
    return run_stage(CleanSpectra, settings, spectra(intensity, axis))[0]


def height_kept(name, fluorescence=1, **settings):
    low, high, bands = BROAD_BANDS[name]
    axis = np.linspace(low, high, 1000)
    truth, glow = band_spectrum(bands, axis), np.exp(-0.5 * ((axis - 1300) / 700) ** 2)
    counts = np.random.default_rng(0).poisson(COUNTS * (truth + fluorescence * glow), (30, 1000))
    top = np.abs(axis - bands[0][0]) < 30
    return clean(counts, axis, **settings)["intensity"][:, top].mean() / COUNTS / truth[top].mean()


def fluorescence_left(name, **settings):
    """Of fluorescence three times as high as dentin's strongest band, as a share of its height."""
    tooth, height = dentin_map(60, conditions=Conditions(fluorescence=0)), 3 * COUNTS
    glow = np.random.default_rng(0).poisson(height * FLUORESCENCE[name](tooth.axis), (60, 1005))
    with_glow, without = (clean(tooth.intensity + g, tooth.axis, **settings) for g in (glow, 0))
    return (with_glow["intensity"] - without["intensity"]).mean(axis=0).std() / height


def cosines(truth, found):
    """Of each true spectrum with the nearest that was found."""
    truth, found = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (truth, found))
    return (truth @ found.T).max(axis=1)


def baselines():
    choices = [{}, {"baseline": "arpls"}, {"baseline": "arpls", "baseline_width": 300}]
    print(f"{'':52}{'default':>10}{'arPLS':>10}{'arPLS 300':>10}")
    for name in BROAD_BANDS:
        for times in 1, 5:
            cells = (f"{height_kept(name, times, **choice):10.0%}" for choice in choices)
            print(f"{f'kept of {name}, fluorescence x{times}':52}", *cells, sep="")
    for name in FLUORESCENCE:
        cells = (f"{fluorescence_left(name, **choice):10.1%}" for choice in choices)
        print(f"{f'left of fluorescence: {name}':52}", *cells, sep="")


def bands():
    tooth = dentin_map(2000, seed=100, conditions=Conditions(focus=0))
    settings = {"bands": DENTIN_BANDS, "above": "zero"}
    [truth] = run_stage(Bands, settings, spectra(COUNTS * tooth.pure, tooth.axis))
    dentin = tooth.intensity[tooth.abundances[:, 0] > 0.99]
    [found] = run_stage(Bands, settings, clean(dentin, tooth.axis))
    print(f"\n{'Points of dentin':24}{'truth':>10}{'median':>10}{'deviation':>10}")
    for name in truth.layout.fields:
        values = truth[name][0], np.nanmedian(found[name]), np.nanstd(found[name])
        print(f"{name:24}", *(f"{value:10.1f}" for value in values), sep="")


def unmixing():
    print(f"\nLowest cosine with the truth, and right counts, over {len(SEEDS)} seeds")
    bright = Conditions(fluorescence=5)
    maps = {
        "dentin": [dentin_map(seed=seed) for seed in SEEDS],
        "5 times the fluorescence": [dentin_map(seed=seed, conditions=bright) for seed in SEEDS],
        "2 to 5 materials": [mixture_map(k, seed=seed) for seed in SEEDS for k in range(2, 6)],
    }
    for name, samples in maps.items():
        cleaned = [clean(sample.intensity, sample.axis) for sample in samples]
        for method in "mcr_als", "nmf":
            results = run_stage(Unmix, {"method": method}, cleaned)
            pairs = [(s.pure, r["spectra"]) for s, r in zip(samples, results, strict=True)]
            lowest = min(cosines(*pair).min() for pair in pairs)
            right = sum(len(truth) == len(found) for truth, found in pairs)
            print(f"{name:28}{method:10}{lowest:8.4f}{right:4} of {len(pairs)}")


def matches():
    print("\nReal spectra against calcite, polystyrene and silicon from another instrument")
    with tempfile.TemporaryDirectory() as folder:
        for path in FOLDER.glob("single_*_633.txt"):
            shutil.copyfile(path, Path(folder, path.name.split("_")[1] + ".txt"))
        for path in sorted(FOLDER.glob("single_*.txt")):
            [found] = run_stage(Match, {"references": folder}, read(path))
            if found.rows and "633" not in path.name:
                print(f"{path.name:38}{found['match'][0]:14}{found['scores'][0].round(2)}")


if __name__ == "__main__":
    baselines()
    bands()
    unmixing()
    matches()
