"""The stage `image_features`."""

import math

import numpy as np
from pydantic import Field, ValidationError

from benchside.processing.classification.store import read_metadata
from benchside.processing.histology.features import count_features, extract_features, tile_grid
from benchside.processing.histology.pictures import Pictures
from benchside.processing.histology.pixels import NoFeatures
from benchside.processing.histology.settings import FeatureSettings, MethodSettings
from benchside.processing.stage import StageSettings, Transform
from benchside.streams import TEXT, BenchsideError, Block, Column, Constant, Layout
from benchside.streams.settings import ConfigPath


class ImageFeaturesSettings(StageSettings, MethodSettings):
    model: ConfigPath | None = Field(
        None,
        description="Compute the features that this model was trained on, in tiles like its "
        "images. The other settings apply only while there is no such file.",
    )

    def features(self, *, grey: bool) -> FeatureSettings:
        if not (self.model and self.model.exists()):
            return FeatureSettings(**self.model_dump(exclude={"model"}), grey=grey)
        stored = read_metadata(self.model).get("features")
        if not stored:
            raise BenchsideError(f"The model {self.model} was not trained on images.")
        try:
            return FeatureSettings.model_validate(stored)
        except ValidationError as error:
            raise BenchsideError(
                f"The model {self.model} was trained on features that this version of Benchside "
                "does not compute. Train it again."
            ) from error


class ImageFeatures(Transform[ImageFeaturesSettings]):
    """A feature vector for each image, or for each tile of one that is larger than the model's."""

    stateless = True

    @classmethod
    def prepare(cls, settings: ImageFeaturesSettings) -> None:
        count_features(settings.features(grey=False))

    def open(self, layout: Layout) -> Layout:
        self.pictures = Pictures(layout)
        self.features = self.settings.features(grey=len(self.pictures.shape) == 2)
        # A field has one shape, so the segment's pixel size sets the number of tiles for all rows.
        pixel_size_um = layout.attributes.get("pixel_size_um") or math.nan
        self.grid = tile_grid(self.pictures.shape, self.features, pixel_size_um)

        self.column = Column("float32", (count_features(self.features),))
        axes = {}
        if self.grid.shape != (1, 1):
            axes = {
                "tile_y": Constant(self.grid.tops + self.grid.height / 2, "px"),
                "tile_x": Constant(self.grid.lefts + self.grid.width / 2, "px"),
            }
            self.column = Column("float32", self.grid.shape + self.column.shape, axes=(*axes, ""))
        reason = Column(TEXT, description="Why the image has no features, if it has none")
        layout = layout.replace(*self.pictures.arrays, features=self.column, reason=reason, **axes)
        return layout.with_attributes(feature_settings=self.features.model_dump(mode="json"))

    def process(self, block: Block) -> Block:
        features = np.full((block.rows, *self.column.shape), np.nan, np.float32)
        reasons = [""] * block.rows
        for row, (pixels, full_scale, size_um) in enumerate(self.pictures.of(block)):
            try:
                tiles = extract_features(
                    pixels, full_scale, self.features, size_um, self.grid.shape
                )
                features[row] = tiles.values.reshape(self.column.shape)
            except NoFeatures as error:
                reasons[row] = str(error)
        return block.replace(*self.pictures.arrays, features=features, reason=reasons)
