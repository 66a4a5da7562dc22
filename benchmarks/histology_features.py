"""Image features against the same features on OpenCV's k-means and on scikit-image.

Needs the extras `test` and `benchmark`, and the images in ../shared/data/histology/ebhi.
"""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.feature import hessian_matrix_eigvals
from skimage.filters import gaussian
from threadpoolctl import threadpool_limits

from benchmarks.timing import best_seconds
from benchside.cli.terminal import print_table
from benchside.processing.histology.clusters import cluster_colours
from benchside.processing.histology.features import FeatureSettings, extract_features
from benchside.processing.histology.quality import measure_quality
from benchside.processing.histology.structure import cluster_areas, regions, white_run_lengths
from benchside.processing.histology.texture import texture_features
from benchside.streams import Array

EBHI = Path(__file__).resolve().parents[2] / "shared" / "data" / "histology" / "ebhi"


def field_of_view(height: int, width: int) -> Array:
    """Real tissue, mirrored out to any size."""
    image = np.asarray(Image.open(EBHI / "images" / "GT1815550-1-400-001.png"))[2:-2, 2:-2]
    return np.pad(image, ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width].copy()


def structure(rgb: Array) -> Array:
    clusters = cluster_colours(rgb)
    return np.concatenate([white_run_lengths(clusters), cluster_areas(clusters)])


def structure_on_opencv(rgb: Array, step: int) -> Array:
    """K-means sees every `step`th pixel, once, and stops when no centre moves by half a level."""
    import cv2

    cv2.setNumThreads(1)
    cv2.setRNGSeed(0)
    tables = []
    for channel in range(3):
        counts = cv2.calcHist([rgb], [channel], None, [256], [0, 256]).ravel()
        limits = np.searchsorted(counts.cumsum() / counts.sum(), [0.01, 0.99])
        tables.append(np.interp(np.arange(256), limits, [0, 255]))
    colours = cv2.LUT(rgb, np.dstack(tables).astype(np.float32)).reshape(-1, 3)
    criteria = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 100, 0.5)
    _, labels, centres = cv2.kmeans(colours[::step], 3, None, criteria, 1, cv2.KMEANS_PP_CENTERS)
    if step > 1:
        labels = (colours @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
    ranks = np.argsort(np.argsort(-centres.sum(axis=1))).astype(np.uint8)
    clusters = ranks[labels].reshape(rgb.shape[:2])

    def longest_run(mask: Array) -> float:
        ends = np.flatnonzero(~np.pad(mask, ((0, 0), (1, 1))))
        return (np.diff(ends).max() - 1) / mask.shape[1]

    runs = [longest_run(m) for white in regions(clusters == 0, 9) for m in (white, white.T)]
    return np.concatenate([runs, cluster_areas(clusters)])


def texture_on_scikit_image(rgb: Array) -> Array:
    """Also the tests' reference. It stays in float32 and takes every second pixel, as ours does."""
    blur = partial(gaussian, mode="nearest", truncate=3)

    def shapes(image: Array) -> tuple[list[Array], list[Array]]:
        def at(down: int, right: int) -> Array:
            return image[1 + down : len(image) - 1 + down : 2, 1 + right :: 2][:, :columns]

        columns = (image.shape[1] - 1) // 2
        dx, dy = (at(0, 1) - at(0, -1)) / 2, (at(1, 0) - at(-1, 0)) / 2
        edge = np.sqrt(dx**2 + dy**2)
        edges = [edge, (dx**2 - dy**2) / (edge + 1e-4), 2 * dx * dy / (edge + 1e-4)]
        edges = [part / (edge.mean() + 1e-4) for part in edges]
        dyy, dxx = at(1, 0) + at(-1, 0) - 2 * at(0, 0), at(0, 1) + at(0, -1) - 2 * at(0, 0)
        dxy = (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)) / 4
        bends = hessian_matrix_eigvals([dyy, dxy, dxx])
        bends /= np.sqrt(np.mean(bends**2)) + 1e-4
        return [at(0, 0), *np.sqrt([edges[0], *bends.clip(0), *(-bends).clip(0)])], edges

    lifted = rgb[2:-2, 2:-2] + np.float32(30)
    luma = lifted @ np.array([0.299, 0.587, 0.114], np.float32)
    shading = np.log(blur(luma, 2))
    level, contrast = shading.mean(), shading.std() + 1e-4
    shading = (shading - level) / contrast
    balance = np.log(blur(lifted[..., 0], 2) / blur(lifted[..., 2], 2))
    balance -= balance.mean()
    stain = balance - np.mean(balance * shading) * shading
    stain /= stain.std() + 1e-4

    maps, directions = [], []
    for sigma in (1, 1.9, 3.5, 6.4):
        found, edges = shapes((np.log(blur(luma, sigma)) - level) / contrast)
        strength, cosine, sine = (blur(part, max(sigma, 1.5)) for part in edges)
        maps += found
        directions.append((cosine + 1j * sine) / (strength + 0.1))
    maps += shapes(blur(stain, 2.5))[0] + shapes(blur(stain, 6))[0]
    maps += [abs(direction) for direction in directions]
    maps += [(a * b.conj()).real for a, b in itertools.combinations(directions, 2)]

    table = np.reshape(maps, (len(maps), -1))
    means, spreads = table.mean(axis=1), table.std(axis=1) + 1e-4
    scores = (table - means[:, None]) / spreads[:, None]
    values, vectors = np.linalg.eigh(scores @ scores.T / scores.shape[1])
    logarithm = vectors @ np.diag(np.log(values + 0.01)) @ vectors.T
    skews = (scores * scores * scores).mean(axis=1)
    return np.concatenate([means, np.log(spreads), skews, logarithm[np.triu_indices(len(maps))]])


def compare_with_peers() -> None:
    rgb = field_of_view(522, 775)
    on_all, on_sample = (partial(structure_on_opencv, step=step) for step in (1, 16))
    for peer in (on_all, on_sample):
        # Pixels near the border between two clusters may fall on either side.
        runs, areas = np.split(abs(structure(rgb) - peer(rgb)), [20])
        assert np.median(runs) < 0.02, runs
        assert areas.max() < 2, areas
    # The default features see a 775 x 522 image at the working size, and an EBHI image as it is.
    working, tile = field_of_view(368, 546), field_of_view(224, 224)
    np.testing.assert_allclose(texture_features(tile), texture_on_scikit_image(tile), atol=2e-3)

    rows = []
    for name, image, ours, peer_name, peer in (
        ("WRL + CPA, 775 x 522", rgb, structure, "OpenCV", on_all),
        ("WRL + CPA, 775 x 522", rgb, structure, "OpenCV, fitted to 1 pixel in 16", on_sample),
        ("texture, 546 x 368", working, texture_features, "scikit-image", texture_on_scikit_image),
        ("texture, 224 x 224", tile, texture_features, "scikit-image", texture_on_scikit_image),
    ):
        our_ms, peer_ms = (1000 * best_seconds(partial(side, image), 15) for side in (ours, peer))
        rows.append(
            (name, f"{our_ms:.1f}", peer_name, f"{peer_ms:.1f}", f"{peer_ms / our_ms:.1f}x")
        )
    print_table(("Features", "Benchside (ms)", "Peer", "Peer (ms)", "Speed-up"), rows)


def time_whole_images() -> None:
    rows = []
    for height, width in ((522, 775), (3648, 5472)):
        rgb = field_of_view(height, width)
        jobs = [
            partial(extract_features, rgb, 255, FeatureSettings(tile_shape=tile_shape))
            for tile_shape in (None, (224, 224))
        ]
        jobs.append(partial(measure_quality, rgb, 255))
        rows.append((f"{width} x {height}", *(f"{1000 * best_seconds(j, 3):.0f}" for j in jobs)))
    print_table(("Image", "As one tile (ms)", "In tiles of 224 (ms)", "Quality (ms)"), rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        compare_with_peers()
        time_whole_images()
