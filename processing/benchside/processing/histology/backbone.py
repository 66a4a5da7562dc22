"""Features from a pretrained vision transformer, which needs the extra `backbone`."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from benchside.streams import Array, BenchsideError
from benchside.streams.errors import needs_extra

PATCHES = 24 * 24
"""In a tile. At the usual 16 x 16, a patch spans several nuclei, and accuracy is lower."""

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)


def backbone_features(image: Image.Image, name: str, patch_side: float) -> Array:
    """The mean and spread of the patch tokens at three late layers.

    `image` is RGB, and is resized so that `patch_side` of its pixels fill a patch. The last layer
    alone is tuned to the objects of photographs, and keeps less of the texture.
    """
    network = load_backbone(name)
    import torch

    columns, rows = (max(2, round(side / patch_side)) for side in image.size)
    patch = network.config.patch_size
    resized = image.resize((columns * patch, rows * patch), Image.Resampling.BICUBIC)
    colours = (np.asarray(resized, np.float32) / 255 - IMAGENET_MEAN) / IMAGENET_SPREAD
    with torch.inference_mode():
        batch = torch.from_numpy(colours).permute(2, 0, 1)[None]
        layers = network(batch, output_hidden_states=True).hidden_states[-5::2]
        # The class token, and any registers, come before the patches.
        tokens: Array = network.layernorm(torch.cat(layers)[:, -rows * columns :]).numpy()
    return np.concatenate([tokens.mean(axis=1), tokens.std(axis=1)], axis=None)


@cache
def load_backbone(name: str) -> Any:
    """A DINOv2 model by its name on Hugging Face, or from a folder. Runs none of its code."""
    with needs_extra("backbone", "The backbone"):
        import torch  # noqa: F401  (Without it, transformers fails later and less clearly.)
        from transformers import AutoModel
        from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        network = AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise BenchsideError(
            f'Cannot load the backbone "{name}": {str(error).splitlines()[0]} Without a network, '
            "name a folder that holds its config.json and model.safetensors."
        ) from error
    if not network.config.model_type.startswith("dinov2"):
        raise BenchsideError(
            f'The backbone "{name}" is a {network.config.model_type} model, not a DINOv2 model.'
        )
    return network.float().eval()
