import dataclasses
import math

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from benchside.processing.classification.examples import Examples
from benchside.processing.classification.recipe import Recipe
from benchside.processing.classification.store import save_model
from benchside.processing.classification.training import train
from benchside.processing.histology.features import FeatureSettings, extract_features
from benchside.processing.histology.features_stage import ImageFeatures
from benchside.processing.histology.quality_stage import ImageQuality
from benchside.streams import TEXT, Block, Column, Layout, MemoryOutlet, Segment, Status
from benchside.testing import StageConformance, run_stage

FLAGS = ("blank", "blurred", "clipped")


def camera(images, full_scale=255, pixel_size_um=math.nan):
    images = np.array(images)
    fields = {
        "image": Column(images.dtype.name, images.shape[1:]),
        "file": Column(TEXT),
        "full_scale": Column("float64"),
        "pixel_size_um": Column("float64"),
    }
    block = Block(
        image=images,
        file=[f"{row}.png" for row in range(len(images))],
        full_scale=np.full(len(images), full_scale, float),
        pixel_size_um=np.full(len(images), pixel_size_um, float),
    )
    return Segment(Layout(fields), block)


def model_with(folder, **metadata):
    """The stage reads only a model's metadata, so any model will do."""
    vectors = np.random.default_rng(0).normal(size=(20, 1, 3))
    examples = Examples(list(vectors), np.arange(20) % 2, np.arange(20), ("a", "b"))
    model = dataclasses.replace(train(examples, Recipe()), metadata=metadata)
    save_model(model, folder / "model.h5")
    return {"model": folder / "model.h5"}


class ImageStageConformance(StageConformance):
    def example(self):
        return camera(np.random.default_rng(0).random((9, 40, 48, 3), np.float32), full_scale=1)


class TestImageFeatures(ImageStageConformance):
    stage = ImageFeatures


class TestImageQuality(ImageStageConformance):
    stage = ImageQuality


def test_features_are_recorded_before_there_is_a_model(tissue, tmp_path):
    settings = {"model": tmp_path / "model.h5", "methods": ["wrl", "cpa"]}
    colour, grey = run_stage(
        ImageFeatures, settings, [camera([tissue()]), camera([tissue()[..., 0]])]
    )
    expected = extract_features(tissue(), 255, FeatureSettings(methods=("wrl", "cpa")))
    np.testing.assert_array_equal(colour["features"], expected.values)
    assert (colour.layout.signal, list(colour["file"])) == ("features", ["0.png"])
    assert "image" not in colour.layout.fields
    assert np.isfinite(grey["features"]).all()


def test_a_model_sets_the_features_and_the_tiles(tissue, tmp_path):
    trained = FeatureSettings(methods=("glcm",), tile_shape=(48, 64))
    settings = model_with(tmp_path, features=trained.model_dump(mode="json"))
    [result] = run_stage(ImageFeatures, settings, camera([tissue(96, 192)]))
    assert FeatureSettings(**result.layout.attributes["feature_settings"]) == trained
    assert (list(result["tile_y"]), list(result["tile_x"])) == ([24, 72], [32, 96, 160])
    corner = extract_features(tissue(96, 192)[48:, :64], 255, trained)
    np.testing.assert_array_equal(result["features"][:, 1, 0], corner.values)


def test_a_grey_image_for_a_colour_model_has_a_reason(tissue, tmp_path):
    settings = model_with(tmp_path, features=FeatureSettings().model_dump(mode="json"))
    [result] = run_stage(ImageFeatures, settings, camera([tissue()[..., 0]]))
    assert np.isnan(result["features"]).all()
    assert "grey" in result["reason"][0]


@pytest.mark.parametrize(
    ("metadata", "cause"), [({}, "not trained on images"), ({"features": {"version": 0}}, "again")]
)
def test_a_model_of_other_features_is_named(tissue, tmp_path, metadata, cause):
    [result] = run_stage(ImageFeatures, model_with(tmp_path, **metadata), camera([tissue()]))
    assert result.status == Status.FAILED
    assert "model.h5" in result.reason
    assert cause in result.reason


def test_a_scripts_stream_needs_only_images(tissue):
    frames = Segment(
        Layout({"frame": Column("uint16", (96, 128, 3))}), Block(frame=[tissue() * np.uint16(257)])
    )
    plain, usual = run_stage(ImageFeatures, {}, [frames, camera([tissue()])])
    np.testing.assert_array_equal(plain["features"], usual["features"])


@pytest.mark.parametrize("stage", [ImageFeatures, ImageQuality])
def test_input_that_is_no_image_is_refused(stage):
    spectra = Segment(
        Layout({"intensity": Column("float32", (9,))}), Block(intensity=np.ones((2, 9)))
    )
    [result] = run_stage(stage, {}, spectra)
    assert "Is the stage's input a camera?" in result.reason


def test_each_fault_raises_its_own_flag_and_a_warning(tissue):
    good = tissue(200, 200)
    y, x = np.indices((200, 200, 1))[:2]
    noise = np.random.default_rng(0).normal(0, 4, good.shape)
    glass = 230 - ((y - 100) ** 2 + (x - 100) ** 2) / 500 + noise
    edge_of_section = np.where(x < 60, good, 255)
    images = [good, edge_of_section, glass, gaussian_filter(good, (3, 3, 0)), good * 1.5]
    out = MemoryOutlet(source=False)

    [result] = run_stage(
        ImageQuality, {}, camera(np.clip(images, 0, 255).astype(np.uint8)), out=out
    )

    raised = [[flag for flag in FLAGS if result[flag][row]] for row in range(len(images))]
    assert raised == [[], [], ["blank"], ["blurred"], ["clipped"]]
    assert [bool(reason) for reason in result["reason"]] == [False, False, True, True, True]
    assert "3.png: The image is blurred" in out.events[1].message


def test_ordinary_real_images_raise_no_flag(shared_data):
    paths = sorted((shared_data / "histology" / "ebhi" / "images").glob("*.png"))
    [result] = run_stage(ImageQuality, {}, camera([np.asarray(Image.open(p)) for p in paths]))
    assert result.rows == 928
    assert not any(result["reason"])


@pytest.mark.parametrize(("stated", "shape"), [({}, ()), ({"pixel_size_um": 2}, (2, 2))])
def test_coarser_pixels_give_tiles_at_the_training_scale(tissue, tmp_path, stated, shape):
    trained = FeatureSettings(methods=("glcm",), tile_shape=(96, 128), pixel_size_um=1)
    settings = model_with(tmp_path, features=trained.model_dump(mode="json"))
    images = camera([tissue(96, 128)], pixel_size_um=2)
    images = dataclasses.replace(images, layout=images.layout.with_attributes(**stated))
    [result] = run_stage(ImageFeatures, settings, images)
    first_tile = tissue()[:48, :64] if stated else tissue()[24:72, 32:96]
    assert result["features"].shape == (1, *shape, 6)
    expected = extract_features(first_tile, 255, trained, pixel_size_um=2).values[0]
    np.testing.assert_array_equal(result["features"].reshape(-1, 6)[0], expected)
