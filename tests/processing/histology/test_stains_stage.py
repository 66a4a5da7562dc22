import numpy as np

from benchside.processing.histology.stains_stage import StainClusters
from benchside.streams import Block, Column, Layout, Segment
from benchside.testing import StageConformance, run_stage

WHITE_PINK_PURPLE = np.array([[245, 240, 245], [230, 150, 190], [80, 40, 130]], np.uint8)


def images(pixels):
    return Segment(
        Layout({"image": Column(pixels.dtype.name, pixels.shape[1:])}), Block(image=pixels)
    )


class TestStainClusters(StageConformance):
    stage = StainClusters

    def example(self):
        truth = np.random.default_rng(0).integers(3, size=(9, 20, 30))
        return images(WHITE_PINK_PURPLE[truth].astype(np.float32) / 255)


def test_the_map_is_the_stains_at_a_smaller_scale():
    truth = np.random.default_rng(0).integers(3, size=(1, 300, 801))
    [result] = run_stage(StainClusters, {}, images(WHITE_PINK_PURPLE[truth]))
    np.testing.assert_array_equal(result["stain_map"], truth[:, ::3, ::3])


def test_a_grey_image_has_none():
    [result] = run_stage(StainClusters, {}, images(np.ones((1, 40, 40), np.uint8)))
    assert (result["stain_map"] == -1).all()
