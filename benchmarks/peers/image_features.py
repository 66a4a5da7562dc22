"""Benchside's image features, written on scikit-image and OpenCV."""

import itertools

import numpy as np
from skimage.feature import hessian_matrix_eigvals
from skimage.filters import gaussian

from benchside.processing.histology.structure import cluster_areas, regions
from benchside.streams import Array


def structure_on_opencv(rgb: Array, step: int = 16) -> Array:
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


def blur_on_opencv(image: Array, sigma: float) -> Array:
    import cv2

    side = 2 * int(3 * sigma + 0.5) + 1
    return cv2.GaussianBlur(image, (side, side), sigma, borderType=cv2.BORDER_REPLICATE)


def blur_on_scikit_image(image: Array, sigma: float) -> Array:
    return gaussian(image, sigma, mode="nearest", truncate=3)


def texture_on_scikit_image(rgb: Array, blur=blur_on_scikit_image) -> Array:
    """Also the tests' reference. It stays in float32 and takes every second pixel, as ours does."""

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
