"""The features of objects that Rathore et al. compare with: their shapes, and colour graphs."""

import itertools

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import Delaunay

from benchside.processing.histology.clusters import CLUSTERS
from benchside.streams import Array

MIN_AREA = 10
MIN_RADIUS = 2
MAX_CIRCLES = 300
"""Of each colour. It bounds the time that the diameters take."""


def shape_features(clusters: Array) -> Array:
    """For the connected regions of each colour: their density, how well they line up, and the mean
    and spread of log area, major axis, minor axis, eccentricity and extent."""
    return np.concatenate([_describe_regions(clusters == cluster) for cluster in CLUSTERS])


def graph_features(clusters: Array) -> Array:
    """Mean degree (7), mean clustering coefficient (4) and diameter (7) of the colour graph.

    Circles fitted to the three colours are joined by a Delaunay triangulation. Each measure is
    of the whole graph, then of the edges of each pair of colours or the nodes of each colour.
    """
    circles = [fit_circles(clusters == cluster) for cluster in CLUSTERS]
    colours = np.repeat(CLUSTERS, [len(centres) for centres in circles])
    return describe_graph(_triangulate(np.concatenate(circles)), colours)


def fit_circles(mask: Array) -> Array:
    """The centres (circles, 2) of circles that fill `mask` without overlap, largest first."""
    room = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    centres: list[tuple[int, int]] = []
    while len(centres) < MAX_CIRCLES:
        y, x = divmod(int(room.argmax()), room.shape[1])
        radius = room[y, x]
        if radius < MIN_RADIUS:
            break
        centres.append((y, x))
        # No later circle is larger, so none centred further away could touch this one.
        reach = int(2 * radius) + 1
        near = np.s_[
            max(y - reach, 0) : min(y + reach, room.shape[0]),
            max(x - reach, 0) : min(x + reach, room.shape[1]),
        ]
        rows, columns = np.ogrid[near]
        room[near] = np.minimum(room[near], np.hypot(rows - y, columns - x) - radius)
    return np.array(centres, float).reshape(-1, 2)


def describe_graph(edges: Array, colours: Array) -> Array:
    """`edges` is (edges, 2), with each once, and `colours` has each node's cluster."""
    if not len(edges):
        return np.zeros(18)
    ends = np.sort(colours[edges], axis=1)
    pairs = itertools.combinations_with_replacement(CLUSTERS, 2)
    subsets = [edges, *(edges[(ends == pair).all(axis=1)] for pair in pairs)]
    graphs = [_adjacency(subset, len(colours)) for subset in subsets]

    whole = graphs[0]
    degrees, triangles = whole.sum(axis=1), ((whole @ whole) * whole).sum(axis=1)
    clustering = triangles / np.maximum(degrees * (degrees - 1), 1)
    by_colour = [clustering, *(clustering[colours == cluster] for cluster in CLUSTERS)]
    return np.array(
        [2 * len(subset) / len(colours) for subset in subsets]
        + [values.mean() if len(values) else 0 for values in by_colour]
        + [_diameter(graph) for graph in graphs]
    )


def _triangulate(points: Array) -> Array:
    if len(points) < 3 or np.linalg.matrix_rank(points - points[0]) < 2:
        return np.empty((0, 2), int)
    sides = Delaunay(points).simplices[:, [[0, 1], [1, 2], [0, 2]]].reshape(-1, 2)
    return np.unique(np.sort(sides, axis=1), axis=0)


def _adjacency(edges: Array, nodes: int) -> sparse.csr_array:
    one_way = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(nodes, nodes))
    return one_way + one_way.T


def _diameter(graph: sparse.csr_array) -> float:
    steps = shortest_path(graph, "D", unweighted=True)
    return float(steps[np.isfinite(steps)].max())


def _describe_regions(mask: Array) -> Array:
    labels, _ = ndimage.label(mask)
    y, x = np.nonzero(labels)
    owners = labels[y, x] - 1
    areas = np.bincount(owners)
    kept = areas >= MIN_AREA
    if not kept.any():
        return np.zeros(12)

    def mean(values: Array) -> Array:
        return np.bincount(owners, values) / areas

    dy, dx = y - mean(y)[owners], x - mean(x)[owners]
    yy, xx, xy = mean(dy * dy)[kept], mean(dx * dx)[kept], mean(dx * dy)[kept]
    # Its length tells the axes apart, and its angle is twice the region's orientation.
    elongation = (xx - yy) / 2 + 1j * xy
    major = 4 * np.sqrt((xx + yy) / 2 + abs(elongation))
    minor = 4 * np.sqrt(np.maximum((xx + yy) / 2 - abs(elongation), 0))
    extent = areas / [labels[box].size for box in ndimage.find_objects(labels)]
    measures = [np.log(areas[kept]), major, minor, np.sqrt(1 - (minor / major) ** 2), extent[kept]]
    alignment = abs(np.exp(1j * np.angle(elongation)).mean())
    return np.array(
        [1000 * kept.sum() / mask.size, alignment, *np.mean(measures, 1), *np.std(measures, 1)]
    )
