import csv
import math
import sys
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis.strategies import integers, tuples
from PIL import Image
from pydantic import ValidationError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.histology_accuracy import CHANGES
from benchside.processing.classification.learners import logistic_penalty
from benchside.processing.histology.backbone import load_backbone
from benchside.processing.histology.features import (
    MAX_TILES,
    FeatureSettings,
    count_features,
    extract_features,
    tile_grid,
)
from benchside.processing.histology.pixels import NoFeatures
from benchside.processing.histology.settings import MethodName
from benchside.streams import BenchsideError

HANDMADE = [name for name in get_args(MethodName) if name != "backbone"]
DEFAULT = FeatureSettings()


def features(pixels, settings=DEFAULT, full_scale=255, pixel_size_um=math.nan):
    return extract_features(pixels, full_scale, settings, pixel_size_um).values


@pytest.mark.parametrize("method", HANDMADE)
def test_any_picture_gives_finite_features_of_one_length(tissue, method, monkeypatch):
    # A blank image is turned away earlier, but any one tile of an image may be blank.
    monkeypatch.setattr("benchside.processing.histology.quality.is_blank", lambda *_: False)
    settings = FeatureSettings(methods=(method,), blocks=49)
    stripes = np.zeros((40, 40, 3), np.uint8)
    stripes[::2] = 255
    for pixels in (tissue(), tissue(32, 33), stripes, 0 * stripes, 0 * stripes + 255):
        values = features(pixels, settings)
        assert (values.shape, values.dtype) == ((1, count_features(settings)), np.float32)
        assert np.isfinite(values).all()


@pytest.mark.parametrize(("blocks", "length"), [(9, 20 + 30), (49, 100 + 150)])
def test_the_papers_vector_has_the_papers_length(blocks, length):
    assert count_features(FeatureSettings(methods=("wrl", "cpa"), blocks=blocks)) == length


def test_bit_depth_makes_no_difference(tissue):
    rgb = tissue()
    for dtype, full_scale in (("uint16", 4095), (">u2", 65535), ("float32", 1)):
        deep = (rgb * (full_scale / 255)).astype(dtype)
        np.testing.assert_array_equal(features(deep, full_scale=full_scale), features(rgb))


def test_each_tile_gets_the_features_of_its_own_part(tissue):
    parts = [tissue(64, 80, grain) for grain in range(1, 7)]
    mosaic = np.vstack([np.hstack(parts[:3]), np.hstack(parts[3:])])
    values, grid = extract_features(mosaic, 255, FeatureSettings(tile_shape=(64, 80)))
    assert grid.shape == (2, 3)
    np.testing.assert_array_equal(values, np.concatenate([features(part) for part in parts]))


def test_a_finer_image_is_brought_to_the_training_scale(tissue):
    rgb = tissue(128, 128)
    finer = np.asarray(Image.fromarray(rgb).resize((256, 256), Image.Resampling.LANCZOS))
    settings = FeatureSettings(tile_shape=(128, 128), pixel_size_um=1)
    rescaled = features(finer, settings, pixel_size_um=0.5)
    assert len(rescaled) == 1
    error, unscaled_error = (np.abs(v - features(rgb)).mean() for v in (rescaled, features(finer)))
    assert error < unscaled_error / 5


@given(
    tuples(integers(1, 20000), integers(1, 20000)), tuples(integers(32, 6000), integers(32, 6000))
)
def test_tiles_lie_inside_the_image_and_are_few(image_shape, tile_shape):
    grid = tile_grid(image_shape, FeatureSettings(tile_shape=tile_shape))
    assert 1 <= math.prod(grid.shape) <= MAX_TILES
    for starts, size, side in zip(
        (grid.tops, grid.lefts), (grid.height, grid.width), image_shape, strict=True
    ):
        assert 0 <= starts[0] < starts[-1] + size <= side


def test_an_image_of_about_the_training_size_is_one_whole_tile():
    grid = tile_grid((433, 574, 3), FeatureSettings(tile_shape=(522, 775)))
    assert (grid.shape, grid.height, grid.width) == ((1, 1), 433, 574)


def test_settings_take_the_median_training_image():
    shapes = [(433, 574, 3), (522, 775, 3), (3000, 4000, 3)]
    fitted = DEFAULT.fitted_to(shapes, [0.6, 0.62, 0.5])
    assert (fitted.tile_shape, fitted.pixel_size_um, fitted.grey) == ((522, 775), 0.62, False)
    assert DEFAULT.fitted_to(shapes, [0.6, math.nan, math.nan]).pixel_size_um is None


def test_grey_training_images_make_colour_irrelevant(tissue):
    image = Image.fromarray(tissue())
    settings = DEFAULT.fitted_to([(96, 128)], [math.nan])
    from_colour, from_grey = (
        features(np.asarray(i), settings) for i in (image, image.convert("L"))
    )
    np.testing.assert_array_equal(from_colour, from_grey)


@pytest.mark.parametrize(
    ("pixels", "options", "cause"),
    [
        (np.zeros((64, 64)), {}, "grey"),
        (np.zeros((10, 13, 3)), {}, "too small: 13 x 10"),
        (np.full((64, 64, 3), np.nan), {}, "NaN"),
        (np.zeros((64, 64, 3)), {"full_scale": 0}, "value of white"),
        (np.zeros((64, 64, 3)), {"pixel_size_um": 10}, "10 µm, too coarse"),
    ],
)
def test_an_image_without_features_says_why(pixels, options, cause):
    with pytest.raises(NoFeatures, match=cause):
        features(pixels, FeatureSettings(tile_shape=(64, 64), pixel_size_um=1), **options)


def test_settings_of_another_version_are_refused():
    with pytest.raises(ValidationError, match="Train the model again"):
        FeatureSettings(version=DEFAULT.version - 1)


def test_the_default_is_accurate_and_robust_on_real_tissue(shared_data):
    folder = shared_data / "histology" / "ebhi"
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        table = list(csv.DictReader(file))
    images = [np.asarray(Image.open(folder / row["file"])) for row in table]
    labels = np.array([row["label"] for row in table])
    changes = ("none", "JPEG quality 75", "blur, sigma 1 px")
    vectors = [np.concatenate([features(CHANGES[c](image)) for image in images]) for c in changes]

    accuracy = np.zeros(len(changes))
    for seen, unseen in GroupKFold(10).split(labels, groups=[row["patient"] for row in table]):
        model = make_pipeline(StandardScaler(), LogisticRegression(**logistic_penalty(50)))
        model.fit(vectors[0][seen], labels[seen])
        accuracy += [
            np.sum(model.predict(v[unseen]) == labels[unseen]) / len(table) for v in vectors
        ]
    assert accuracy[0] >= 0.94
    assert accuracy.min() >= accuracy[0] - 0.03


def test_the_backbone_pools_late_layers_of_the_network_in_a_folder(tissue, tmp_path):
    transformers = pytest.importorskip("transformers")
    torch = pytest.importorskip("torch")
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=6, num_attention_heads=2)
    network = transformers.Dinov2Model(config).eval()
    network.save_pretrained(tmp_path)
    rgb = tissue(336, 336)

    values = features(rgb, FeatureSettings(methods=("backbone",), backbone=str(tmp_path)))

    colours = (rgb / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        output = network(torch.tensor(colours).float().permute(2, 0, 1)[None])
    patches = output.last_hidden_state[0, 1:].numpy()
    last_layer = values.reshape(2, 3, 16)[:, -1]
    np.testing.assert_allclose(last_layer, [patches.mean(axis=0), patches.std(axis=0)], atol=1e-4)


def test_a_folder_that_is_no_backbone_is_named(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(BenchsideError, match=f"Cannot load the backbone .*{tmp_path.name}"):
        load_backbone(str(tmp_path))


def test_the_backbone_without_its_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(BenchsideError, match=r"benchside\[backbone\]"):
        load_backbone("any")


def test_a_noisy_blank_field_does_not_pass_for_tissue_with_the_papers_features():
    blank = np.random.default_rng(0).normal(235, 3, (224, 224, 3)).astype(np.uint8)
    with pytest.raises(NoFeatures, match="blank"):
        extract_features(blank, 255, FeatureSettings(methods=("wrl", "cpa")))


def test_an_alpha_channel_is_left_out_and_other_shapes_are_refused():
    pixels = np.random.default_rng(0).integers(0, 256, (64, 80, 4), np.uint8)
    rgba, rgb = (extract_features(pixels[..., :n], 255, FeatureSettings()).values for n in (4, 3))
    np.testing.assert_array_equal(rgba, rgb)
    with pytest.raises(NoFeatures, match="neither grey nor RGB"):
        extract_features(pixels[..., :1], 255, FeatureSettings())
