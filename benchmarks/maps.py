"""From a map's file to cleaned spectra, components and clusters."""

import itertools
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import h5py
from sklearn.metrics import adjusted_rand_score

from benchmarks.peers import raman_script
from benchmarks.raman_chain import run_chain
from benchmarks.timing import side_by_side
from benchside.drivers.hr800.driver import HR800
from benchside.recording import open_run
from benchside.simulators.hr800 import dentin_map, write_map
from benchside.streams import MemoryOutlet

PEER = "a script"


def as_library(path):
    HR800(HR800.settings_type(folder=path.parent)).read([path], out := MemoryOutlet())
    return run_chain(*out.segments, block_rows=1024)["clusters"]["label_k3"]


def as_process(command, outputs):
    subprocess.run(
        [sys.executable, "-m", *command, out := next(outputs)],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return out


def same_clusters(labels, membership):
    return adjusted_rand_score(labels, membership.argmax(axis=1)) > 0.9


def same_files(ours, theirs):
    with open_run(ours) as run, h5py.File(theirs) as file:
        return same_clusters(run["clusters"][0]["label_k3"], file["membership_k3"][:])


def measure():
    for points, repeat in (569, 5), (100_000, 1):
        with tempfile.TemporaryDirectory() as folder:
            path = write_map(dentin_map(points, seed=902), Path(folder, "map.txt"))
            outputs = (Path(folder, f"{number}.h5") for number in itertools.count())
            yield side_by_side(
                f"`analyze`, {points:,} × 1,005, as a whole process",
                partial(as_process, ["benchside.cli", "analyze", path, "-o"], outputs),
                PEER,
                partial(as_process, [raman_script.__name__, path], outputs),
                same_files,
                target=5,
                repeat=repeat,
            )
            yield side_by_side(
                "The same as library calls",
                partial(as_library, path),
                PEER,
                lambda path=path: raman_script.analyze(path, os.cpu_count())["membership_k3"],
                same_clusters,
                target=5,
                repeat=repeat,
            )
