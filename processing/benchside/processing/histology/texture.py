"""The default features: how local shapes at different scales occur together.

Each point of the image is described by 46 numbers that do not depend on its orientation: how
much it is an edge, a dark or light ridge or a blob at each scale, and how well the structures
around it line up. The features are the correlations between these maps, as in a region covariance
descriptor. They can say that thin dark ridges lie across a broad dark band, as the nuclei of an
orderly epithelium do. Correlations ignore each map's strength, which is what stain, exposure and
focus change most.
"""

import itertools
import math

import numpy as np

from benchside.processing.histology.pixels import trim
from benchside.processing.histology.smoothing import smooth
from benchside.streams import Array
from benchside.streams.compiled import compiled

# In pixels. JPEG keeps colour at half the resolution, so finer stain scales would describe that.
BRIGHTNESS_SIGMAS = (1.0, 1.9, 3.5, 6.4)
COLOUR_SIGMA = 2.0
STAIN_SIGMAS = (2.5, 6.0)

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Added before taking logarithms, so that noise in the darkest nuclei is not magnified.
FLARE = np.float32(30)
PRODUCT_POINTS = 448
TINY = np.float32(1e-4)


def texture_features(rgb: Array) -> Array:
    """`rgb` is uint8 (height, width, 3)."""
    if rgb.shape[2:] != (3,):
        raise ValueError(f"An RGB image has the shape (height, width, 3), not {rgb.shape}.")
    brightnesses, stain = separate_channels(trim(rgb))
    maps, directions = [], []
    for brightness, sigma in zip(brightnesses, BRIGHTNESS_SIGMAS, strict=True):
        shapes, edges = local_shapes(brightness)
        maps += shapes
        directions.append(prevailing_direction(edges, max(sigma, 1.5)))
    for sigma in STAIN_SIGMAS:
        maps += local_shapes(smooth(stain, sigma))[0]
    maps += [np.sqrt((direction**2).sum(axis=0)) for direction in directions]
    maps += [(fine * coarse).sum(axis=0) for fine, coarse in itertools.combinations(directions, 2)]
    return summarize(maps)


def separate_channels(rgb: Array) -> tuple[list[Array], Array]:
    """Log brightness at each scale, and the balance of red to blue that it does not explain.

    Both are in units of the image's own contrast. Fixed stain vectors would not do: the images of
    one lab already range from blue to brown with the lamp and the white balance.
    """
    red, blue, luma = _lift(np.array(rgb, order="C"))
    # Blur and JPEG keep local means of the levels but not of their logarithms, so smooth first.
    shading = np.log(smooth(luma, COLOUR_SIGMA))
    balance = np.log(smooth(red, COLOUR_SIGMA) / smooth(blue, COLOUR_SIGMA))

    shading -= (level := shading.mean())
    shading /= (contrast := _size(shading))
    brightnesses = [smooth(luma, sigma) for sigma in BRIGHTNESS_SIGMAS]
    for brightness in brightnesses:
        np.log(brightness, out=brightness)
        brightness -= level
        brightness /= contrast
    balance -= balance.mean()
    balance -= np.vdot(balance, shading) / np.float32(shading.size) * shading
    return brightnesses, balance / _size(balance)


def local_shapes(image: Array) -> tuple[list[Array], Array]:
    """Six maps at every second pixel, and the edges there as (strength, cos 2θ, sin 2θ).

    The maps are the level, the edge strength, and the positive and negative part of each eigenvalue
    of the Hessian: dark ridge, dark blob, light blob, light ridge.
    """
    points = ((image.shape[0] - 1) // 2, (image.shape[1] - 1) // 2)
    edges, eigenvalues = np.empty((3, *points), np.float32), np.empty((2, *points), np.float32)
    _differentiate(image, edges, eigenvalues)
    edges /= edges[0].mean() + TINY
    maps = np.empty((5, *points), np.float32)
    scale = _size(eigenvalues)
    _rectify(edges[0].ravel(), eigenvalues.reshape(2, -1), 1 / scale, maps.reshape(5, -1))
    return [image[1:-1:2, 1:-1:2], *maps], edges


def prevailing_direction(edges: Array, sigma: float) -> Array:
    """The mean (cos 2θ, sin 2θ) of nearby edges. Its length nears 1 where they are parallel."""
    strength, cosine, sine = (smooth(part, sigma) for part in edges)
    direction: Array = np.array([cosine, sine]) / (strength + np.float32(0.1))
    return direction


def summarize(maps: list[Array]) -> Array:
    """The mean, spread and skew of each map, then the logarithm of their correlation matrix."""
    points = maps[0].size
    padded = math.ceil(points / PRODUCT_POINTS) * PRODUCT_POINTS
    centred = np.empty((len(maps), padded), np.float32)
    centred[:, points:] = 0
    means, third_moments = np.transpose([*map(_centre, map(np.ravel, maps), centred)])
    covariance = _scatter(centred) / points
    spreads = np.sqrt(covariance.diagonal()) + TINY
    skews = third_moments / spreads**3
    # The matrix logarithm flattens the curved space of correlation matrices for linear classifiers.
    values, vectors = np.linalg.eigh(covariance / np.outer(spreads, spreads))
    logarithm = (vectors * np.log(values + 0.01)) @ vectors.T
    # A flat map, as of a grey image's stain, must give zeros and not rounding noise.
    logarithm = logarithm.round(7)
    return np.concatenate([means, np.log(spreads), skews, logarithm[np.triu_indices(len(maps))]])


def _size(values: Array) -> np.float32:
    """Their root mean square, but never zero."""
    return np.float32(np.sqrt(np.vdot(values, values) / values.size) + TINY)


def _scatter(rows: Array) -> Array:
    """`rows @ rows.T`, in small products of unlike shapes, which BLAS does in half the time."""
    parts = rows.reshape(len(rows), -1, PRODUCT_POINTS).swapaxes(0, 1)
    half, lower = len(rows) // 2, np.zeros((len(rows), len(rows)))
    lower[:half, : half + 1] = (parts[:, :half] @ parts[:, : half + 1].mT).sum(axis=0)
    lower[half:] = (parts[:, half:] @ parts.mT).sum(axis=0)
    return np.where(np.tri(len(rows), dtype=bool), lower, lower.T)


@compiled
def _lift(rgb: Array) -> Array:
    """Red, blue and luma, with the flare."""
    levels, lifted = rgb.ravel(), np.empty((3, *rgb.shape[:2]), np.float32)
    reds, blues, lumas = lifted[0].ravel(), lifted[1].ravel(), lifted[2].ravel()
    for pixel in range(len(lumas)):
        red = reds[pixel] = np.float32(levels[3 * pixel]) + FLARE
        green = np.float32(levels[3 * pixel + 1]) + FLARE
        blue = blues[pixel] = np.float32(levels[3 * pixel + 2]) + FLARE
        lumas[pixel] = LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue
    return lifted


@compiled
def _differentiate(image: Array, edges: Array, eigenvalues: Array) -> None:
    half = np.float32(0.5)
    for row in range(edges.shape[1]):
        above, level, below = image[2 * row], image[2 * row + 1], image[2 * row + 2]
        for column in range(edges.shape[2]):
            left, x, right = 2 * column, 2 * column + 1, 2 * column + 2
            dx, dy = half * (level[right] - level[left]), half * (below[x] - above[x])
            strength = np.sqrt(dx * dx + dy * dy)
            edges[0, row, column] = strength
            edges[1, row, column] = (dx * dx - dy * dy) / (strength + TINY)
            edges[2, row, column] = dx * dy / (half * (strength + TINY))

            dxx = level[left] + level[right] - level[x] - level[x]
            dyy = above[x] + below[x] - level[x] - level[x]
            dxy = half * half * (below[right] - below[left] - above[right] + above[left])
            mean, difference = half * (dxx + dyy), half * (dxx - dyy)
            radius = np.sqrt(difference * difference + dxy * dxy)
            eigenvalues[0, row, column], eigenvalues[1, row, column] = mean + radius, mean - radius


@compiled
def _rectify(strengths: Array, eigenvalues: Array, gain: np.float32, maps: Array) -> None:
    # Square roots keep a few strong responses from ruling the correlations.
    for point in range(len(strengths)):
        maps[0, point] = np.sqrt(strengths[point])
    for which in range(2):
        values, dark, light = eigenvalues[which], maps[1 + which], maps[3 + which]
        for point in range(len(values)):
            root = np.sqrt(abs(values[point]) * gain)
            dark[point] = root * (values[point] > 0)
            light[point] = root * (values[point] < 0)


@compiled
def _centre(values: Array, centred: Array) -> tuple[float, float]:
    """Returns the mean, and the third moment about it."""
    total = cubes = 0.0
    for point in range(len(values)):
        total += values[point]
    mean = np.float32(total / len(values))
    for point in range(len(values)):
        offset = centred[point] = values[point] - mean
        cubes += offset * offset * offset
    return total / len(values), cubes / len(values)
