"""The stage `image_quality`."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from benchside.processing.histology.pictures import Picture, Pictures
from benchside.processing.histology.pixels import MIN_SIDE, NoFeatures
from benchside.processing.histology.quality import MIN_DETAIL_FRACTION, Quality, measure_quality
from benchside.processing.stage import StageSettings, Transform
from benchside.streams import TEXT, Block, Column, Layout

FIELDS = {
    "sharpness": Column("float32", description="Share of edge strength that more blur removes"),
    "detail_fraction": Column("float32", description="Share of the field that shows any detail"),
    "clipped_fraction": Column("float32", description="Share of the tissue at black or full scale"),
    "blank": Column("bool"),
    "blurred": Column("bool"),
    "clipped": Column("bool"),
    "reason": Column(TEXT, description="What is wrong with the image, if anything"),
}

ADVICE = {
    "blank": "The field is blank or very faint.",
    "blurred": "The image is blurred. Check the focus.",
    "clipped": "The image is clipped. Check the exposure.",
}


class ImageQualitySettings(StageSettings):
    min_detail_fraction: float = Field(
        MIN_DETAIL_FRACTION, ge=0, le=1, description="Less counts as blank."
    )
    min_sharpness: float = Field(0.25, ge=0, le=1, description="Less counts as blurred.")
    max_clipped_fraction: float = Field(0.5, ge=0, le=1, description="More counts as clipped.")


class ImageQuality(Transform[ImageQualitySettings]):
    """Flags blank, blurred and clipped images, while the slide is still on the microscope."""

    stateless = True

    @classmethod
    def prepare(cls, settings: ImageQualitySettings) -> None:
        measure_quality(np.zeros((MIN_SIDE, MIN_SIDE), np.uint8), 255)

    def open(self, layout: Layout) -> Layout:
        self.pictures = Pictures(layout)
        return layout.replace(*self.pictures.arrays, **FIELDS)

    def process(self, block: Block) -> Block:
        rows = [self._judge(picture) for picture in self.pictures.of(block)]
        for name, row in zip(block.get("file", ["An image"] * block.rows), rows, strict=True):
            if row["reason"]:
                self.context.warn("quality", f"{name}: {row['reason']}")
        results = {field: [row[field] for row in rows] for field in FIELDS}
        return block.replace(*self.pictures.arrays, **results)

    def _judge(self, picture: Picture) -> dict[str, Any]:
        try:
            quality, reasons = measure_quality(picture.pixels, picture.full_scale), []
        except NoFeatures as error:
            quality, reasons = Quality(math.nan, math.nan, math.nan), [str(error)]
        blank = quality.detail_fraction < self.settings.min_detail_fraction
        flags = {
            "blank": blank,
            "blurred": not blank and quality.sharpness < self.settings.min_sharpness,
            "clipped": quality.clipped_fraction > self.settings.max_clipped_fraction,
        }
        reasons += [ADVICE[flag] for flag, raised in flags.items() if raised]
        return {**quality._asdict(), **flags, "reason": " ".join(reasons)}
