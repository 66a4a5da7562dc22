"""Components and clusters, as library calls on one thread."""

from functools import partial

import numpy as np
import skfuzzy
from picard import picard
from scipy.linalg import subspace_angles
from scipy.linalg.blas import dsyrk
from sklearn.decomposition import FastICA, IncrementalPCA
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure
from benchmarks.raman_chain import run_chain, spectra
from benchmarks.timing import best_seconds, side_by_side
from benchside.processing.clustering.cmeans import FuzzyCMeans
from benchside.processing.decomposition.ica import ICA
from benchside.processing.decomposition.pca import PCA
from benchside.processing.monitoring.recursive import RecursivePCA
from benchside.simulators.hr800 import dentin_map

# IncrementalPCA was tried with 8 to 5,025 rows at a time, and is quickest with this many.
BLOCK_ROWS = 32


def streamed(kind, rows):
    model = kind(5)
    for block in np.array_split(rows, len(rows) // BLOCK_ROWS):
        model.partial_fit(block)
    return model.components_[:2].T


def pca(rows):
    size, large = f"{len(rows):,} × {rows.shape[1]:,}", len(rows) > 10_000
    for name, kind in ("Streamed, exact PCA", PCA), ("The monitor's forgetting PCA", RecursivePCA):
        figure = side_by_side(
            f"{name}, {size}",
            partial(streamed, kind, rows),
            "IncrementalPCA",
            partial(streamed, IncrementalPCA, rows),
            lambda ours, peer: subspace_angles(ours, peer).max() < 0.1,
            target=10 if large and kind is PCA else None,
            repeat=2 if large else 7,
        )
        yield figure
        if large and kind is PCA:
            limit = best_seconds(partial(dsyrk, 1.0, rows.astype(float).T), 2)
            yield Figure("The same", figure.value, "s", "one BLAS scatter product", limit, 1 / 1.5)


def ica(count, rng):
    mixed = rng.laplace(size=(count, 5)) @ rng.normal(size=(5, 5))
    peers = {
        "FastICA": lambda: FastICA(random_state=0, whiten_solver="eigh").fit_transform(mixed),
        "picard": lambda: picard(mixed.T, tol=1e-4, random_state=0)[2].T,
    }
    name = min(peers, key=lambda name: best_seconds(peers[name], 3))
    return side_by_side(
        f"ICA of {count:,} × 5 scores",
        lambda: ICA().fit(mixed).transform(mixed),
        name,
        peers[name],
        lambda ours, peer: np.abs(ours.T @ peer / count).max(axis=1).min() > 0.9,
        target=10,
        repeat=30,
    )


def cmeans(scores, rng):
    starts = [rng.dirichlet(np.ones(k), len(scores)).T for k in range(2, 6)]
    centres = [start**2 @ scores / (start**2).sum(axis=1, keepdims=True) for start in starts]
    return side_by_side(
        f"Fuzzy c-means of {len(scores):,} points from one start, k = 2 to 5",
        lambda: np.vstack(
            [FuzzyCMeans(len(c), init=c).fit(scores).cluster_centers_ for c in centres]
        ),
        "scikit-fuzzy",
        lambda: np.vstack(
            [skfuzzy.cmeans(scores.T, len(u), 2, 1e-4, 300, init=u)[0] for u in starts]
        ),
        lambda ours, peer: np.abs(np.sort(ours, axis=0) - np.sort(peer, axis=0)).max() < 1e-2,
        target=20,
        repeat=2,
    )


def measure():
    rng = np.random.default_rng(9)
    with threadpool_limits(1):
        for count in (569, 100_000):
            tooth = dentin_map(count, seed=901)
            results = run_chain(spectra(tooth.intensity, tooth.axis), ["clean", "pca", "ica"])
            yield from pca(results["clean"]["intensity"])
            yield ica(count, rng)
            yield cmeans(results["ica"]["scores"][:, :2].astype(float), rng)
