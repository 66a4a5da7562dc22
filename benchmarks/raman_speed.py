"""The Raman stages on a 569 x 1,005 map, and each method beside its peer, on one thread."""

import numpy as np
import skfuzzy
from scipy.linalg import subspace_angles
from sklearn import decomposition
from threadpoolctl import threadpool_limits

from benchmarks.raman_chain import run_chain, spectra
from benchmarks.timing import best_seconds
from benchside.processing.clustering.cmeans import FuzzyCMeans
from benchside.processing.decomposition.ica import ICA
from benchside.processing.decomposition.pca import PCA
from benchside.simulators.hr800 import dentin_map

HEADING = f"{'':44}{'ours, ms':>9}{'peer, ms':>9}{'':8}{'difference':>11}"


def compare(name, ours, peer, difference, allowed):
    differs = difference(ours(), peer())
    assert differs < allowed, f"{name}: the two sides differ by {differs:g}"
    mine, theirs = best_seconds(ours), best_seconds(peer, repeat=3)
    print(f"{name:44}{mine * 1e3:9.2f}{theirs * 1e3:9.2f}{theirs / mine:7.1f}x{differs:11.1e}")


def largest(one, other):
    return np.abs(np.subtract(one, other)).max()


def compare_pca(rows):
    def streamed(model):
        for block in np.array_split(rows, len(rows) // 64):
            model.partial_fit(block)
        return model.components_[:2].T

    compare(
        "PCA in blocks of 64, IncrementalPCA",
        lambda: streamed(PCA(5)),
        lambda: streamed(decomposition.IncrementalPCA(5)),
        lambda ours, peer: subspace_angles(ours, peer).max(),
        0.1,
    )


def compare_ica(rng):
    mixed = rng.laplace(size=(569, 5)) ** 3 @ rng.normal(size=(5, 5))
    compare(
        "JADE of 5 sources, FastICA",
        lambda: ICA().fit(mixed).transform(mixed),
        lambda: decomposition.FastICA(random_state=0).fit_transform(mixed),
        lambda ours, peer: 1 - np.abs(ours.T @ peer / len(mixed)).max(axis=1).min(),
        0.05,
    )


def compare_cmeans(scores, rng):
    starts = [rng.dirichlet(np.ones(k), len(scores)).T for k in range(2, 6)]
    centres = [start**2 @ scores / (start**2).sum(axis=1, keepdims=True) for start in starts]
    compare(
        "fuzzy c-means k = 2..5, scikit-fuzzy",
        lambda: [FuzzyCMeans(len(c), init=c).fit(scores).cluster_centers_ for c in centres],
        lambda: [skfuzzy.cmeans(scores.T, len(u), 2, 1e-5, 300, init=u)[0] for u in starts],
        lambda ours, peer: largest(*(np.sort(np.vstack(side), axis=0) for side in (ours, peer))),
        1e-3,
    )


def main():
    tooth, rng = dentin_map(), np.random.default_rng(0)
    raw = spectra(tooth.intensity, tooth.axis, x=tooth.x, y=tooth.y)
    results = run_chain(raw)
    print(HEADING)
    for name, segment, stages in (
        ("stage clean_spectra", raw, ["clean"]),
        ("stages pca + ica + fuzzy_cmeans k = 2..5", results["clean"], ["pca", "ica", "clusters"]),
    ):
        seconds = best_seconds(lambda segment=segment, stages=stages: run_chain(segment, stages))
        print(f"{name:44}{seconds * 1e3:9.2f}")
    compare_pca(results["clean"]["intensity"].astype(float))
    compare_ica(rng)
    compare_cmeans(results["ica"]["scores"].astype(float), rng)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
