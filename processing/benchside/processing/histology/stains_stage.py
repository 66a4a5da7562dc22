"""The stage `stain_clusters`."""

import contextlib

import numpy as np

from benchside.processing.histology.clusters import cluster_colours
from benchside.processing.histology.pictures import Picture, Pictures
from benchside.processing.histology.pixels import NoFeatures, to_8_bits
from benchside.processing.stage import StageSettings, Transform
from benchside.streams import Array, Block, Column, Layout

MAP_SIDE = 400


class StainClusters(Transform[StageSettings]):
    """A small map of each image's white, pink and purple, to judge the stain by."""

    stateless = True

    @classmethod
    def prepare(cls, settings: StageSettings) -> None:
        cluster_colours(np.zeros((1, 1, 3), np.uint8))

    def open(self, layout: Layout) -> Layout:
        self.pictures = Pictures(layout)
        self.stride = -(-max(self.pictures.shape[:2]) // MAP_SIDE)
        shape = tuple(-(-side // self.stride) for side in self.pictures.shape[:2])
        text = "0 is white, 1 pink and 2 purple; -1 if the image has no colours to cluster"
        return layout.replace(
            *self.pictures.arrays, stain_map=Column("int8", shape, description=text)
        )

    def process(self, block: Block) -> Block:
        maps = [self._map(picture) for picture in self.pictures.of(block)]
        return block.replace(*self.pictures.arrays, stain_map=maps)

    def _map(self, picture: Picture) -> Array:
        pixels = picture.pixels[:: self.stride, :: self.stride]
        if pixels.ndim == 3:
            with contextlib.suppress(NoFeatures):
                return cluster_colours(to_8_bits(pixels, picture.full_scale))
        return np.full(pixels.shape[:2], -1)
