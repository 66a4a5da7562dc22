"""Rathore et al.'s structural features, of an image's colour clusters."""

import itertools
import math

import numpy as np

from benchside.processing.compiled import compiled
from benchside.processing.histology.clusters import CLUSTERS, WHITE
from benchside.streams import Array


def white_run_lengths(clusters: Array, blocks: int = 9) -> Array:
    """WRL: the longest horizontal and vertical white run, in the image and then in each block.

    Each is a share of the region's width or height, so that images may differ in size.
    """
    runs = []
    for region in regions(clusters, blocks):
        height, width = region.shape
        across, down = _longest_runs(region == WHITE, np.zeros(width, np.int32))
        runs += [across / width, down / height]
    return np.array(runs)


def cluster_areas(clusters: Array, blocks: int = 9) -> Array:
    """CPA: the percentage of white, pink and purple, in the image and then in each block."""
    return np.array(
        [
            100 * np.count_nonzero(region == cluster) / region.size
            for region in regions(clusters, blocks)
            for cluster in CLUSTERS
        ]
    )


def regions(image: Array, blocks: int) -> list[Array]:
    """The whole image, then a square number of equal blocks, row by row."""
    count = math.isqrt(blocks)
    rows, columns = (
        [slice(i * side // count, (i + 1) * side // count) for i in range(count)]
        for side in image.shape
    )
    return [image, *(image[block] for block in itertools.product(rows, columns))]


@compiled
def _longest_runs(mask: Array, runs_down: Array) -> tuple[int, int]:
    across = down = 0
    for y in range(mask.shape[0]):
        run = 0
        for x in range(mask.shape[1]):
            run = (run + 1) * mask[y, x]
            across = max(across, run)
        for x in range(mask.shape[1]):
            runs_down[x] = (runs_down[x] + 1) * mask[y, x]
            down = max(down, runs_down[x])
    return across, down
