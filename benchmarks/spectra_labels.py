"""How well a model that `train` makes from simulated teeth labels other teeth."""

import csv
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.raman_chain import spectra
from benchside.cli.training.options import Request
from benchside.cli.training.sources import labels_from, new_dataset, recipe_for
from benchside.cli.training.study import Study
from benchside.processing.classification.stage import Classify
from benchside.processing.classification.store import save_model
from benchside.simulators.hr800 import Conditions, dentin_map, mixture_map, write_map
from benchside.testing import run_stage

NEW = {
    "as in training": Conditions(),
    "focus 20%": Conditions(focus=0.2),
    "five times the fluorescence": Conditions(fluorescence=5),
    "three times the counts": Conditions(counts=1800),
    "half the counts": Conditions(counts=300),
}


def write_labelled(folder, teeth):
    """The maps, and a table with a line for each region of each."""
    with (folder / "labels.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "label", "sample", "points"])
        for tooth in teeth:
            path = write_map(tooth, folder / f"tooth{tooth.seed}.txt")
            for label, region in enumerate(tooth.regions):
                points = "; ".join(map(str, np.flatnonzero(tooth.labels == label) + 1))
                table.writerow([path.name, region, path.stem, points])
    return folder / "labels.csv"


def classified(model, sample):
    return run_stage(Classify, {"model": model}, spectra(sample.intensity, sample.axis))[0]


def main(folder):
    request = Request(write_labelled(folder, [dentin_map(seed=s) for s in range(4)]))
    labels = labels_from(request)
    dataset = new_dataset(labels, request)
    model = folder / "model.h5"
    save_model(Study.plan(labels).train(dataset, recipe_for(labels, request)), model)
    print(f"{'10 new teeth':30}{'median':>8}{'lowest':>8}{'unfamiliar':>12}")
    for name, conditions in NEW.items():
        accuracies, unfamiliar = [], []
        for tooth in (dentin_map(seed=seed, conditions=conditions) for seed in range(100, 110)):
            result = classified(model, tooth)
            accuracies.append(np.mean(result["label"] == np.array(tooth.regions)[tooth.labels]))
            unfamiliar.append(result["unfamiliar"].mean())
        print(
            f"{name:30}{np.median(accuracies):8.1%}{min(accuracies):8.1%}{np.mean(unfamiliar):12.1%}"
        )
    print(f"{'other materials':46}{classified(model, mixture_map(5))['unfamiliar'].mean():12.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
