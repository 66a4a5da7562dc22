"""Each method against an independent implementation, or a picture whose answer is known."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import integers
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import pdist
from skimage import draw, exposure, feature, measure
from sklearn.cluster import KMeans

from benchmarks.peers.image_features import texture_on_scikit_image
from benchside.processing.histology import grey, objects
from benchside.processing.histology.clusters import (
    PINK,
    PURPLE,
    WHITE,
    cluster_colours,
    contrast_stretch,
)
from benchside.processing.histology.smoothing import smooth
from benchside.processing.histology.structure import cluster_areas, white_run_lengths
from benchside.processing.histology.texture import texture_features


@pytest.mark.parametrize("shape", [(40, 53), (3, 5)])
@pytest.mark.parametrize("sigma", [1, 6.4])
def test_smoothing_equals_scipy(shape, sigma):
    image = np.random.default_rng(0).random(shape)
    expected = gaussian_filter(image, sigma, mode="nearest", truncate=3)
    np.testing.assert_allclose(smooth(image, sigma), expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(96, 128), (75, 61)])
def test_texture_equals_the_same_on_scikit_image(tissue, shape):
    rgb = tissue(*shape)
    np.testing.assert_allclose(texture_features(rgb), texture_on_scikit_image(rgb), atol=2e-3)


def test_texture_ignores_which_way_up_the_slide_is(tissue):
    rgb = tissue(97, 129)  # Odd sides, so that every second pixel is the same pixels either way.
    for turned in (np.rot90(rgb), rgb[::-1]):
        np.testing.assert_allclose(texture_features(turned), texture_features(rgb), atol=2e-3)


def test_contrast_stretch_equals_scikit_image():
    rgb = np.random.default_rng(0).normal([90, 120, 150], 20, (200, 200, 3)).astype(np.uint8)
    for table, channel in zip(contrast_stretch(rgb), rgb.T, strict=True):
        limits = tuple(np.percentile(channel, [1, 99]))
        expected = exposure.rescale_intensity(channel, limits, (0, 255))
        np.testing.assert_allclose(table[channel], expected, atol=1)


def test_clusters_equal_k_means_on_every_pixel(tissue):
    rgb = gaussian_filter(tissue(), (1, 1, 0))
    colours = contrast_stretch(rgb)[np.arange(3), rgb].reshape(-1, 3).astype(float)
    kmeans = KMeans(3, n_init=3, random_state=0).fit(colours)
    by_darkness = np.argsort(np.argsort(-kmeans.cluster_centers_.sum(axis=1)))
    assert np.mean(cluster_colours(rgb).ravel() == by_darkness[kmeans.labels_]) > 0.97


@pytest.mark.parametrize("widths", [(30, 30, 30), (80, 5, 5), (5, 80, 5), (5, 5, 80)])
def test_clusters_are_named_by_colour_however_rare(widths):
    truth = np.tile(np.repeat([WHITE, PINK, PURPLE], widths), (40, 1))
    rgb = np.array([[240, 235, 240], [225, 140, 190], [90, 50, 140]], np.uint8)[truth]
    np.testing.assert_array_equal(cluster_colours(rgb), truth)


@given(
    arrays(
        np.uint8,
        array_shapes(min_dims=2, max_dims=2, min_side=3, max_side=14),
        elements=integers(0, 1),
    )
)
def test_white_runs_equal_a_plain_count(clusters):
    def longest(lines):
        runs = (list(run) for line in lines for _, run in itertools.groupby(line))
        return max((len(run) for run in runs if run[0] == WHITE), default=0) / lines.shape[1]

    corner = clusters[: clusters.shape[0] // 3, : clusters.shape[1] // 3]
    expected = [longest(lines) for lines in (clusters, clusters.T, corner, corner.T)]
    np.testing.assert_allclose(white_run_lengths(clusters)[:4], expected)


def test_areas_are_of_the_image_and_then_of_each_block():
    clusters = np.full((30, 60), PINK, np.uint8)
    clusters[:10, 20:30] = WHITE
    clusters[20:, 40:] = PURPLE
    areas = cluster_areas(clusters).reshape(10, 3)
    np.testing.assert_allclose(areas[0], [100 / 18, 1500 / 18, 200 / 18])
    np.testing.assert_allclose(areas[[1, 2, 9]], [[0, 100, 0], [50, 50, 0], [0, 0, 100]])


def test_cooccurrence_equals_scikit_image(tissue):
    image = tissue()[..., 1]
    angles = np.arange(4) * np.pi / 4
    matrix = feature.graycomatrix(image // 4, [1], angles, 64, symmetric=True, normed=True)
    names = ("contrast", "correlation", "entropy", "homogeneity", "ASM", "dissimilarity")
    expected = [feature.graycoprops(matrix, name).mean() for name in names]
    np.testing.assert_allclose(grey.cooccurrence(image), expected)


def test_binary_patterns_equal_scikit_image():
    image = np.random.default_rng(0).integers(0, 256, (80, 90), np.uint8)
    expected = []
    for points, radius in grey.LBP_CIRCLES:
        inner = slice(radius + 1, -radius - 1)
        patterns = feature.local_binary_pattern(image, points, radius, "uniform")[inner, inner]
        expected += list(np.bincount(patterns.astype(int).ravel()) / patterns.size)
    np.testing.assert_allclose(grey.binary_patterns(image), expected, atol=1e-3)


def test_fractal_dimension_runs_from_a_plane_to_a_filled_volume():
    chequered = (255 * (np.indices((128, 128)).sum(axis=0) % 2)).astype(np.uint8)
    assert grey.fractal_dimension(np.full((128, 128), 77, np.uint8)) == pytest.approx(2)
    assert grey.fractal_dimension(chequered) == pytest.approx(3)


def test_shapes_equal_scikit_image(tissue):
    clusters = cluster_colours(tissue())
    found = measure.regionprops(measure.label(clusters == PURPLE, connectivity=1))
    found = [region for region in found if region.area >= objects.MIN_AREA]
    measures = [
        [np.log(r.area), r.axis_major_length, r.axis_minor_length, r.eccentricity, r.extent]
        for r in found
    ]
    alignment = abs(np.mean([np.exp(2j * region.orientation) for region in found]))
    density = 1000 * len(found) / clusters.size
    expected = [density, alignment, *np.mean(measures, axis=0), *np.std(measures, axis=0)]
    np.testing.assert_allclose(objects.shape_features(clusters)[24:], expected, rtol=1e-6)


def test_circles_are_found_largest_first():
    mask = np.zeros((60, 90), bool)
    for centre, radius in (((15, 15), 6), ((30, 60), 14), ((45, 20), 9)):
        mask[draw.disk(centre, radius)] = True
    np.testing.assert_array_equal(objects.fit_circles(mask), [(30, 60), (45, 20), (15, 15)])


def test_circles_do_not_overlap():
    centres = objects.fit_circles(np.ones((40, 100), bool))
    assert len(centres) > 5
    assert pdist(centres).min() >= 2 * objects.MIN_RADIUS


def test_a_small_colour_graph():
    # A triangle of two white nodes and a pink one, with a tail of two purple nodes.
    edges = np.array([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)])
    features = objects.describe_graph(edges, np.array([WHITE, WHITE, PINK, PURPLE, PURPLE]))
    degrees, clustering, diameters = np.split(features, [7, 11])
    np.testing.assert_allclose(degrees, np.array([5, 1, 2, 0, 0, 1, 1]) * 2 / 5)
    np.testing.assert_allclose(clustering, [7 / 15, 1, 1 / 3, 0])
    np.testing.assert_allclose(diameters, [3, 1, 2, 0, 0, 1, 1])
