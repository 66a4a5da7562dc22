"""Rathore et al.'s preprocessing: a contrast stretch, then k-means into white, pink and purple."""

import numpy as np

from benchside.streams import Array
from benchside.streams.compiled import compiled

WHITE, PINK, PURPLE = CLUSTERS = range(3)

SATURATED_SHARE = 0.01
BITS = 5
"""Of each channel, in the colour histogram."""
MAX_ITERATIONS = 100


def contrast_stretch(rgb: Array) -> Array:
    """A table (3, 256) of new levels that puts 1% of each channel at black and 1% at white."""
    counts = np.zeros((3, 256), np.int64)
    _count_levels(_rows(rgb), counts)
    below = counts.cumsum(axis=1) / counts[0].sum()
    low = (below <= SATURATED_SHARE).sum(axis=1, keepdims=True)
    high = (below < 1 - SATURATED_SHARE).sum(axis=1, keepdims=True)
    stretched: Array = (np.arange(256) - low) * 255 / np.maximum(high - low, 1)
    return stretched.round().clip(0, 255).astype(np.uint8)


def cluster_colours(rgb: Array) -> Array:
    """`WHITE`, `PINK` or `PURPLE` for each pixel of uint8 (height, width, 3).

    K-means runs on the histogram of the stretched colours, which has a few thousand entries however
    many pixels there are.
    """
    shifts = BITS * np.arange(3)
    bin_parts = (contrast_stretch(rgb) >> (8 - BITS)).astype(np.int64) << shifts[:, None]
    bins, counts = np.empty(rgb.shape[0] * rgb.shape[1], np.uint16), np.zeros(8**BITS, np.int64)
    _bin_colours(_rows(rgb), bin_parts.astype(np.uint16), bins, counts)

    used = np.flatnonzero(counts)
    colours = ((used >> shifts[:, None]) % 2**BITS).astype(np.float32)
    weights = counts[used].astype(np.float32)
    # The dark, middle and light thirds of the stretched range are a start that needs no restarts.
    labels = (colours.sum(axis=0) // 2**BITS).astype(np.int32)
    centres = np.full((3, 3), -1000, np.float32)  # One that gets no colour stays out of reach.
    _lloyd(colours, weights, labels, centres)

    table = np.zeros(len(counts), np.uint8)
    table[used] = np.argsort(np.argsort(-centres.sum(axis=1)))[labels]
    return table.take(bins).reshape(rgb.shape[:2])


def _rows(rgb: Array) -> Array:
    rows = np.ascontiguousarray(rgb).reshape(-1, 3)
    rows.flags.writeable = False  # As Pillow's arrays are, so that one compiled version serves all.
    return rows


@compiled
def _count_levels(colours: Array, counts: Array) -> None:
    for pixel in range(len(colours)):
        for channel in range(3):
            counts[channel, colours[pixel, channel]] += 1


@compiled
def _bin_colours(colours: Array, bin_parts: Array, bins: Array, counts: Array) -> None:
    for pixel in range(len(colours)):
        red, green, blue = colours[pixel, 0], colours[pixel, 1], colours[pixel, 2]
        bins[pixel] = bin_parts[0, red] + bin_parts[1, green] + bin_parts[2, blue]
        counts[bins[pixel]] += 1


@compiled
def _lloyd(colours: Array, weights: Array, labels: Array, centres: Array) -> None:
    for _ in range(MAX_ITERATIONS):
        for cluster in range(3):
            total = red = green = blue = np.float32(0)
            for entry in range(len(labels)):
                weight = weights[entry] * (labels[entry] == cluster)
                total += weight
                red += weight * colours[0, entry]
                green += weight * colours[1, entry]
                blue += weight * colours[2, entry]
            if total:
                centres[cluster, 0] = red / total
                centres[cluster, 1] = green / total
                centres[cluster, 2] = blue / total
        changes = 0
        for entry in range(len(labels)):
            nearest, least = 0, np.float32(np.inf)
            for cluster in range(3):
                distance = np.float32(0)
                for channel in range(3):
                    offset = colours[channel, entry] - centres[cluster, channel]
                    distance += offset * offset
                if distance < least:
                    nearest, least = cluster, distance
            changes += nearest != labels[entry]
            labels[entry] = nearest
        if not changes:
            return
