"""Rathore et al.'s structural features, of an image's colour clusters."""

import itertools
import math

import numpy as np

from benchside.processing.histology.clusters import CLUSTERS, WHITE
from benchside.streams import Array
from benchside.streams.compiled import compiled


def white_run_lengths(clusters: Array, blocks: int = 9) -> Array:
    """WRL: the longest horizontal and vertical white run, in the image and then in each block.

    Each is a share of the region's width or height, so that images may differ in size.
    """
    return np.array(
        [
            _longest_white_run(lines) / lines.shape[1]
            for region in regions(clusters, blocks)
            for lines in (region, region.T)
        ]
    )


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
def _longest_white_run(lines: Array) -> int:
    longest = 0
    for line in range(lines.shape[0]):
        start = 0
        # A longer run must reach start + longest, so looking back from there skips most pixels.
        while start + longest < lines.shape[1]:
            x = start + longest
            while x >= start and lines[line, x] == WHITE:
                x -= 1
            if x >= start:
                start = x + 1
                continue
            while start + longest < lines.shape[1] and lines[line, start + longest] == WHITE:
                longest += 1
    return longest
