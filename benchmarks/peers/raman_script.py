"""The Raman template as the fastest script that other libraries allow. It imports none of ours.

As a program: python -m benchmarks.peers.raman_script MAP.txt OUT.h5
"""

import multiprocessing
import os
import sys
from pathlib import Path

import h5py
import numpy as np
import polars
import skfuzzy
from pybaselines import Baseline
from sklearn.decomposition import PCA, FastICA

CHUNK_ROWS = 2000


def read(path):
    with Path(path).open(encoding="latin-1") as file:
        skipped, line = next((n, line) for n, line in enumerate(file, 1) if line[0] != "#")
    axis = np.array(line.split(), float)
    schema = {str(column): polars.Float32 for column in range(len(axis) + 2)}
    options = {"separator": "\t", "has_header": False, "encoding": "utf8-lossy"}
    table = polars.read_csv(path, skip_lines=skipped, schema=schema, **options)
    return axis, table.to_numpy(order="c")[:, 2:]


def clean(axis, spectra):
    """Whitaker and Hayes' despiking, then airPLS: the quickest baseline that agrees with ours."""
    spectra, steps = spectra.copy(), np.diff(spectra)
    rises = steps / np.median(np.abs(steps), axis=1, keepdims=True)
    for row, channel in np.argwhere(rises > 25):
        around = spectra[row, max(channel - 7, 0) : channel + 10]
        spectra[row, channel + 1 : channel + 4] = np.median(around)
    fitter = Baseline(axis, check_finite=False, assume_sorted=True)
    for spectrum in spectra:
        spectrum -= fitter.airpls(spectrum, lam=1e7, tol=1e-2)[0]
    return spectra


def analyze(path, cores=1):
    axis, spectra = read(path)
    chunks = [(axis, chunk) for chunk in np.array_split(spectra, len(spectra) // CHUNK_ROWS + 1)]
    if cores > 1 and len(chunks) > 1:
        with multiprocessing.get_context("fork").Pool(cores) as pool:
            cleaned = np.vstack(pool.starmap(clean, chunks))
    else:
        cleaned = np.vstack([clean(*chunk) for chunk in chunks])
    scores = PCA(5, random_state=0).fit_transform(cleaned)
    sources = FastICA(2, random_state=0).fit_transform(scores)
    results = {"raman": spectra, "clean": cleaned, "pca": scores, "ica": sources}
    for k in range(2, 6):
        results[f"membership_k{k}"] = skfuzzy.cmeans(sources.T, k, 2, 1e-2, 300, seed=0)[1].T
    return results


if __name__ == "__main__":
    with h5py.File(sys.argv[2], "w") as file:
        file.update(analyze(sys.argv[1], os.cpu_count()))
