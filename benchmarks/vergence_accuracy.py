"""How right the vergence analysis is: components on the simulator, artifacts on real recordings.

python -m benchmarks.vergence_accuracy [FOLDER WITH lund2013/ AND omlab/]
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score

from benchmarks.vergence_chain import sampled, seconds, trials_of
from benchside.processing.vergence.artifacts import find_blinks, find_saccades
from benchside.processing.vergence.components import DualModeComponents
from benchside.simulators.skalar.model import DualMode

DELAYS_S = (0.0, 0.05, 0.1, 0.2)
SEEDS = 50
ESTIMATORS = {
    "regression (default)": {},
    "regression, aligned": {"align": True},
    "constrained": {"method": "constrained"},
    "fastica": {"method": "fastica"},
    "fastica, no early rotation": {"method": "fastica", "early_rotation": False},
    "fastica, from 0.3 s": {"method": "fastica", "fit_from_s": 0.3},
    "fastica, from 0.5 s": {"method": "fastica", "fit_from_s": 0.5},
    "fastica, not mirrored": {"method": "fastica", "mirror": False},
    "jade": {"method": "jade"},
}
SACCADE, BLINK = 2, 5
TUNED_ON = ("TH20", "TH34", "UH25", "UH47", "UL23")


def ensembles(delay_s, pulse_height_deg=5.0):
    """Subjects whose pulses differ by up to 25% in height and in width, with 40 trials each."""
    first_seed = round(delay_s * 10_000)
    scales = np.random.default_rng(first_seed).uniform(0.75, 1.25, (SEEDS, 2))
    return [
        DualMode(
            delay_s=delay_s, pulse_height_deg=pulse_height_deg * height, pulse_width_s=0.12 * width
        ).ensemble(40, seed=seed)
        for seed, (height, width) in enumerate(scales, first_seed)
    ]


def score(simulated, **options):
    """The median RMS error of the transient in degrees, and the share that is unresolved."""
    fits = [DualModeComponents(200, **options).fit(each.responses) for each in simulated]
    errors = [fit.transient_ - each.transient for fit, each in zip(fits, simulated, strict=True)]
    rms_deg = np.sqrt(np.mean(np.square(errors), axis=1))
    return np.median(rms_deg), np.mean([not fit.resolved_ for fit in fits])


def lund_labels(paths):
    """Our label of every sample, then those of the two people, as rows."""
    labels = []
    for path in paths:
        table = np.genfromtxt(path, delimiter=",", skip_header=1)
        position, rate_hz = table[:, 1:3], round(1 / np.median(np.diff(table[:, 0])), -1)
        blinks = find_blinks(position, rate_hz)
        ours = blinks * BLINK
        for saccade in find_saccades(position, rate_hz, blinks):
            ours[saccade.start : saccade.stop] = SACCADE
        labels.append([ours, table[:, 3], table[:, 4]])
    return np.hstack(labels)


def kappas(labels, kind):
    """Us against each of the two people, then the two against each other."""
    ours, mn, ra = labels == kind
    return [cohen_kappa_score(*pair) for pair in ((ours, mn), (ours, ra), (mn, ra))]


def omlab_eye(folder):
    table = np.loadtxt(folder / "omlab/binocular_steps.csv", delimiter=",", skiprows=1)
    time_s, left, right, target = table.T
    return sampled(500, start_s=time_s[0], left=left, right=right, target=target)


def saccade_ensemble(folder):
    return np.loadtxt(folder / "omlab/saccade_ensemble.csv", delimiter=",", skiprows=1)[:, 1:].T


def main(folder):
    clear = [ensembles(delay_s) for delay_s in DELAYS_S]
    without = [each for delay_s in DELAYS_S for each in ensembles(delay_s, 0.0)]
    print(f"{'':28}error at 0, 50, 100, 200 ms   unresolved: clear, no transient")
    for name, options in ESTIMATORS.items():
        errors, unresolved = np.transpose([score(each, **options) for each in clear])
        shown = "".join(f"{error:7.2f}" for error in errors)
        print(f"{name:26}{shown}{unresolved.mean():21.1%}{score(without, **options)[1]:8.1%}")

    print(f"\n{'Lund, kappa':28}with MN  with RA  MN with RA")
    paths = sorted(folder.glob("lund2013/*.csv"))
    held_out = [path for path in paths if not path.name.startswith(TUNED_ON)]
    for group, chosen in (("all", paths), ("held out", held_out)):
        labels = lund_labels(chosen)
        for name, kind in (("saccades", SACCADE), ("blinks", BLINK)):
            shown = "".join(f"{kappa:9.2f}" for kappa in kappas(labels, kind))
            print(f"{f'{name}, {group} ({len(chosen)})':26}{shown}")

    [trials] = trials_of(omlab_eye(folder))
    print(f"\nomlab: {trials.rows} steps, rejected for {dict(Counter(trials['reason']))}")
    print("lost in the trials from", seconds(trials)[trials["reason"] == "blink or lost tracking"])
    print("saccade ensemble:", DualModeComponents(500).fit(saccade_ensemble(folder)).doubt_)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "../shared/data/eye"))
