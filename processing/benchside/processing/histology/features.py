"""From an image to a feature vector for each of its tiles.

settings = FeatureSettings(methods=("texture",)).fitted_to(shapes, pixel_sizes_um)
values, grid = extract_features(pixels, full_scale, settings, pixel_size_um)
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from benchside.processing.histology.pixels import (
    MIN_SIDE,
    NoFeatures,
    to_grey,
    to_working,
    working_zoom,
)
from benchside.processing.histology.settings import FeatureSettings
from benchside.processing.histology.tiles import TileGrid, count_tiles
from benchside.streams import Array

__all__ = ["FeatureSettings", "TileFeatures", "count_features", "extract_features", "tile_grid"]

# These keep any image to about a second. A larger one is sampled by tiles with gaps between them.
MAX_TILES = 256
MAX_BACKBONE_TILES = 4
MAX_PIXELS = 8_000_000  # In all tiles, at the working scale.

MAX_ZOOM = 4


class TileFeatures(NamedTuple):
    values: Array  # float32 (tiles, features), with the tiles row by row.
    grid: TileGrid


def extract_features(
    pixels: Array,
    full_scale: float,
    settings: FeatureSettings,
    pixel_size_um: float = math.nan,
    grid_shape: tuple[int, int] | None = None,
) -> TileFeatures:
    """`pixels` is (height, width) or (height, width, 3), and `full_scale` the value of white.

    Raises `NoFeatures`, with the reason, for an image that the settings cannot describe.
    """
    # Imported here because Numba is slow to import, and commands need only the settings.
    from benchside.processing.histology.methods import Tile, describe
    from benchside.processing.histology.quality import is_blank

    if pixels.ndim == 2 and not settings.grey:
        raise NoFeatures("The image is grey, but these features are for colour images.")
    whole, whole_zoom = None, working_zoom(*pixels.shape[:2])
    # The others stretch or threshold the contrast, which makes noise look like tissue.
    if not {"texture", "backbone"} & set(settings.methods):
        whole = to_working(pixels, full_scale, whole_zoom)
        if is_blank(whole):
            raise NoFeatures("The field is blank.")
    usual_shape = settings.tile_shape or pixels.shape[:2]
    usual_zoom = working_zoom(*usual_shape)
    zoom = usual_zoom * _coarseness(settings, pixel_size_um)
    if zoom > MAX_ZOOM:
        raise NoFeatures(
            f"The image has pixels of {pixel_size_um:g} µm, too coarse for a model trained at "
            f"{settings.pixel_size_um:g} µm. Use the objective that it was trained with."
        )

    grid = tile_grid(pixels.shape, settings, pixel_size_um, grid_shape)
    usual_pixels = math.prod(usual_shape) * usual_zoom**2
    rows = []
    for part in grid.cut(pixels):
        image = whole
        if image is None or (part.shape, zoom) != (pixels.shape, whole_zoom):
            image = to_working(part, full_scale, zoom)
        if settings.grey:
            image = np.dstack([to_grey(image)] * 3)
        rows.append(describe(Tile(image, usual_pixels), settings))
    return TileFeatures(np.array(rows), grid)


def tile_grid(
    image_shape: tuple[int, ...],
    settings: FeatureSettings,
    pixel_size_um: float = math.nan,
    grid_shape: tuple[int, int] | None = None,
) -> TileGrid:
    """Tiles that each show as much tissue as a training image. `grid_shape` fixes their number."""
    height, width = settings.tile_shape or image_shape[:2]
    coarseness = _coarseness(settings, pixel_size_um)
    tile_shape = (height / coarseness, width / coarseness)
    limit = MAX_BACKBONE_TILES if "backbone" in settings.methods else MAX_TILES
    limit = min(limit, int(MAX_PIXELS / (height * width * working_zoom(height, width) ** 2)))
    grid_shape = grid_shape or count_tiles(image_shape, tile_shape, limit)
    return TileGrid.over(image_shape, tile_shape, grid_shape)


@cache
def count_features(settings: FeatureSettings) -> int:
    """The length of a tile's vector. Finding it loads the compiled code and the backbone."""
    from benchside.processing.histology.methods import Tile, describe

    black = to_working(np.zeros((2 * MIN_SIDE, 2 * MIN_SIDE, 3), np.uint8), 255, 0.5)
    return len(describe(Tile(black, math.inf), settings))


def _coarseness(settings: FeatureSettings, pixel_size_um: float) -> float:
    """The size of the image's pixels over that of the training images', or 1 if one is unknown."""
    if settings.pixel_size_um and 0 < pixel_size_um < math.inf:
        return pixel_size_um / settings.pixel_size_um
    return 1.0
