"""Which features to compute, and at what scale."""

from collections.abc import Sequence
from typing import Literal, Self, TypeAlias

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from benchside.streams.settings import Settings

VERSION = 4
"""Raised whenever a method's numbers change, so that older models and caches are not misread."""

MethodName: TypeAlias = Literal[
    "texture", "backbone", "wrl", "cpa", "glcm", "fractal", "lbp", "shape", "graph"
]


class MethodSettings(Settings):
    """What a user chooses."""

    methods: tuple[MethodName, ...] = Field(
        ("texture",), min_length=1, description="The features to compute, joined in this order."
    )
    blocks: Literal[9, 16, 25, 36, 49] = Field(9, description="Blocks for `wrl` and `cpa`.")
    backbone: str = Field(
        "facebook/dinov2-small", description="A name on Hugging Face, or a folder, for `backbone`."
    )


class FeatureSettings(MethodSettings):
    """All that decides an image's features. A model carries these."""

    tile_shape: tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="Height and width of the training images. Unset, an image is one tile."
    )
    pixel_size_um: PositiveFloat | None = Field(None, description="Of the training images.")
    grey: bool = Field(False, description="Whether the training images had no colour.")
    version: int = VERSION

    @field_validator("version")
    @classmethod
    def _is_current(cls, version: int) -> int:
        if version != VERSION:
            raise ValueError(
                f"these features are of version {version}, but this Benchside computes version "
                f"{VERSION}. Train the model again."
            )
        return version

    def fitted_to(self, shapes: Sequence[tuple[int, ...]], pixel_sizes_um: Sequence[float]) -> Self:
        """These settings with the size and scale of the median training image."""
        images = [(shape, um) for shape, um in zip(shapes, pixel_sizes_um, strict=True) if um > 0]
        has_scale = 2 * len(images) > len(shapes)
        if not has_scale:
            images = [(shape, 1.0) for shape in shapes]
        by_area = sorted((shape[0] * shape[1] * um**2, shape, um) for shape, um in images)
        _, shape, pixel_size_um = by_area[len(images) // 2]
        return self.model_copy(
            update={
                "tile_shape": (int(shape[0]), int(shape[1])),
                "pixel_size_um": float(pixel_size_um) if has_scale else None,
                "grey": all(len(shape) == 2 for shape in shapes),
            }
        )
