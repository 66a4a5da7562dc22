"""How well the Raman template's defaults do: clusters on simulated maps, spikes on real ones."""

import dataclasses
from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.raman_chain import run_chain, spectra
from benchmarks.raman_real import (
    FOLDER,
    added_band_kept,
    added_spikes_removed,
    good_spectra,
    shifts_of,
)
from benchside.processing.spectra.spikes import despike
from benchside.simulators.hr800 import Conditions, dentin_map, mixture_map

SEEDS = range(100, 130)


def unmixed_dentin(tubule, focus, seed):
    """A tooth with sharp borders and no hybrid layer, so that every point has a true label."""
    tooth = dentin_map(seed=seed, conditions=Conditions(focus=focus))
    return dataclasses.replace(tooth, abundances=np.array([(1, 0), tubule, (0, 1)])[tooth.labels])


MAPS = {
    "dentin": dentin_map,
    "dentin, focus 10%": partial(dentin_map, conditions=Conditions(focus=0.1)),
    "dentin, 5 times the fluorescence": partial(dentin_map, conditions=Conditions(fluorescence=5)),
    "dentin, empty tubules": partial(dentin_map, tubule_dentin=0.5, tubule_adhesive=0),
    "dentin, tubules half resin": partial(dentin_map, tubule_adhesive=0.4),
    "sharp borders, empty tubules, focus 8%": partial(unmixed_dentin, (0.6, 0), 0.08),
    "sharp borders, tubules half resin, focus 25%": partial(unmixed_dentin, (0.5, 0.5), 0.25),
    "sharp borders, little resin, focus 15%": partial(unmixed_dentin, (0.7, 0.2), 0.15),
    **{
        f"{count} materials, focus {focus:.0%}": partial(
            mixture_map, count, conditions=Conditions(focus=focus)
        )
        for focus in (0.05, 0.2)
        for count in (2, 3, 4, 5)
    },
}


def clusters():
    print(f"Adjusted Rand index over {len(SEEDS)} seeds: median, lowest, and how many reach 0.9")
    print(f"{'':46}{'at the true k':>16}{'at the suggested k':>22}")
    for name, make in MAPS.items():
        scores = []
        for seed in SEEDS:
            sample = make(seed=seed)
            found = run_chain(spectra(sample.intensity, sample.axis))["clusters"]
            fields = f"label_k{len(sample.regions)}", "label"
            scores.append([adjusted_rand_score(sample.labels, found[field]) for field in fields])
        cells = [
            f"{np.median(s):.2f} {s.min():.2f} {(s >= 0.9).sum():3}" for s in np.transpose(scores)
        ]
        print(f"{name:46}{cells[0]:>16}{cells[1]:>22}")


def spikes():
    ranges = (8, 15), (15, 40), (40, 500), (8, 500)
    print(f"\n{'Added spikes removed, by height in noise':42}", *(f"{r!s:>10}" for r in ranges))
    shares = []
    for path in sorted([*FOLDER.glob("map*.txt"), *FOLDER.glob("series*.txt")]):
        real, shifts = good_spectra(path), shifts_of(path)
        shares.append(
            [added_spikes_removed(real, shifts, heights, 300).mean() for heights in ranges]
        )
        altered = (
            f"altered as it is: {np.count_nonzero(despike(real, shifts=shifts)[1])} of {len(real)}"
        )
        print(f"{path.name:42}", *(f"{share:10.1%}" for share in shares[-1]), "", altered)
    print(f"{'mean':42}", *(f"{share:10.1%}" for share in np.mean(shares, axis=0)))
    clean = dentin_map(20_000, conditions=Conditions(spike_rate=0)).blocks()
    altered = sum(np.count_nonzero(despike(block)[1]) for block in clean)
    print(f"Simulated spectra without spikes that were altered: {altered} of 20000")


def narrow_bands():
    heights = 15, 30, 100, 1000
    print(f"\n{'Added narrow band kept, by height in noise':42}", *(f"{h:10}" for h in heights))
    maps = [(good_spectra(path), shifts_of(path)) for path in sorted(FOLDER.glob("map*.txt"))]
    maps = [(real, shifts) for real, shifts in maps if shifts is not None]
    for name, position in ("silicon", 520.7), ("the same band at 800", 800):
        kept = [np.mean([added_band_kept(*m, position, h).mean() for m in maps]) for h in heights]
        print(f"{name:42}", *(f"{share:10.1%}" for share in kept))


if __name__ == "__main__":
    clusters()
    spikes()
    narrow_bands()
