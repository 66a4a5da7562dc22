"""Pictures as data URLs, so that a page has nothing to fetch."""

import base64
import io

from PIL import Image

from benchside.streams import Array


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def photo_url(pixels: Array, quality: int = 88) -> str:
    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "jpeg", quality=quality)
    return data_url("image/jpeg", jpeg.getvalue())


def exact_url(pixels: Array) -> str:
    Image.fromarray(pixels).save(png := io.BytesIO(), "png", compress_level=1)
    return data_url("image/png", png.getvalue())
