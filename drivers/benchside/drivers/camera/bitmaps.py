"""PNG, JPEG and BMP. Pillow's own classes are used so that our size limit holds, not Pillow's."""

import io

import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin

from benchside.drivers.camera import picture
from benchside.drivers.camera.picture import Picture
from benchside.streams import Array

JPEG_START_OF_SCAN, JPEG_END = b"\xff\xda", b"\xff\xd9"
PNG_END = b"IEND\xaeB`\x82"


def decode_png(data: bytes) -> list[Picture]:
    image = PngImagePlugin.PngImageFile(io.BytesIO(data))
    picture.check_size(*image.size)
    if data.rfind(PNG_END) < 0:
        raise ValueError("its end is missing")
    image.verify()
    if image.mode in ("1", "P"):
        return [_picture(image, _pixels(PngImagePlugin.PngImageFile(io.BytesIO(data))))]
    import imagecodecs  # Pillow would cut 16-bit colour down to 8.

    return [_picture(image, imagecodecs.png_decode(data))]


def decode_jpeg(data: bytes) -> list[Picture]:
    image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    picture.check_size(*image.size)
    # The decoder takes the zeros of a pre-allocated file for picture.
    if data.endswith(b"\0") and data.rfind(JPEG_END) < data.rfind(JPEG_START_OF_SCAN):
        raise ValueError("its end is missing")
    return [_picture(image, _pixels(image))]


def decode_bmp(data: bytes) -> list[Picture]:
    image = BmpImagePlugin.BmpImageFile(io.BytesIO(data))
    picture.check_size(*image.size)
    raw = memoryview(data)[int.from_bytes(data[10:14], "little") :]
    pixels = _pixels(image)
    return [_picture(image, pixels, picture.ends_blank(raw, max(1, len(raw) // image.height)))]


def _pixels(image: Image.Image) -> Array:
    if image.mode == "P":
        palette = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
        return picture.apply_palette(np.asarray(image), palette)
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _picture(image: Image.Image, pixels: Array, ends_blank: bool = False) -> Picture:
    if pixels.ndim == 3:  # Without its alpha channel.
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    exif = Image.Exif()
    exif.load(image.info.get("exif", b""))
    return Picture(
        picture.upright(pixels, exif.get(ExifTags.Base.Orientation, 1)),
        picture.pixel_size_um(float(image.info.get("dpi", (0,))[0])),
        picture.full_scale(pixels),
        ends_blank=ends_blank,
    )
