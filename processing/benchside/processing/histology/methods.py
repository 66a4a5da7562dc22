"""The feature methods, by name."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import assert_never

import numpy as np
from PIL import Image

from benchside.processing.histology import backbone, grey, structure
from benchside.processing.histology.clusters import cluster_colours
from benchside.processing.histology.pixels import to_grey
from benchside.processing.histology.settings import FeatureSettings, MethodName
from benchside.processing.histology.texture import texture_features
from benchside.streams import Array


@dataclass(frozen=True)
class Tile:
    """An RGB tile at the working scale, and what several methods derive from it."""

    rgb: Array
    usual_pixels: float  # Of a training image at that scale.

    @cached_property
    def grey(self) -> Array:
        return to_grey(self.rgb)

    @cached_property
    def clusters(self) -> Array:
        return cluster_colours(self.rgb)


def describe(tile: Tile, settings: FeatureSettings) -> Array:
    parts = [_describe_by(method, tile, settings) for method in settings.methods]
    return np.concatenate(parts, dtype=np.float32)


def _describe_by(method: MethodName, tile: Tile, settings: FeatureSettings) -> Array:
    match method:
        case "texture":
            return texture_features(tile.rgb)
        case "backbone":
            patch_side = math.sqrt(tile.usual_pixels / backbone.PATCHES)
            image = Image.fromarray(tile.rgb)
            return backbone.backbone_features(image, settings.backbone, patch_side)
        case "wrl":
            return structure.white_run_lengths(tile.clusters, settings.blocks)
        case "cpa":
            return structure.cluster_areas(tile.clusters, settings.blocks)
        case "glcm":
            return np.array(grey.cooccurrence(tile.grey))
        case "fractal":
            glcm = grey.cooccurrence(tile.grey)
            return np.array([glcm.entropy, glcm.correlation, grey.fractal_dimension(tile.grey)])
        case "lbp":
            return grey.binary_patterns(tile.grey)
        case "shape":
            from benchside.processing.histology.objects import shape_features  # Imports SciPy.

            glcm = grey.cooccurrence(tile.grey)
            textures = [glcm.angular_second_moment, glcm.contrast, glcm.inverse_difference_moment]
            return np.concatenate([shape_features(tile.clusters), textures])
        case "graph":
            from benchside.processing.histology.objects import graph_features

            return graph_features(tile.clusters)
    assert_never(method)
