import csv
import io
import math
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from benchside.drivers.camera.decoding import decode
from benchside.drivers.folder import Unfinished
from benchside.streams import BenchsideError

RGB = np.random.default_rng(0).integers(1, 256, (31, 47, 3), np.uint8)
GREY = RGB[..., 0]
DEEP = RGB.astype(np.uint16) * 16


def by_pillow(image, kind, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def tiff(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **options)
    return file.getvalue()


FILES = {
    "png": by_pillow(RGB, "png"),
    "jpeg": by_pillow(RGB, "jpeg"),
    "progressive jpeg": by_pillow(RGB, "jpeg", progressive=True),
    "bmp": by_pillow(RGB, "bmp"),
    "tiff": tiff(RGB),
    "lzw tiff": tiff(RGB, compression="lzw"),
    "jpeg tiff": tiff(RGB, compression="jpeg"),
    "tiff with its directory last": by_pillow(RGB, "tiff", compression="tiff_lzw"),
    "tiff stack": tiff(np.stack([GREY] * 5)),
    "imagej stack": tiff(np.stack([GREY] * 5), imagej=True, truncate=True),
}


def test_every_real_file_has_the_sums_in_its_manifest(shared_data):
    folder = shared_data / "histology/formats"
    with (folder / "MANIFEST.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) > 10
    for row in rows:
        pictures = decode((folder / row["file"]).read_bytes(), row["file"])
        sums = [picture.pixels.sum(dtype=np.float64) for picture in pictures]
        assert sums == pytest.approx([float(s) for s in row["page_sums"].split(" + ")], rel=1e-9)
        assert [picture.pixels.dtype.name for picture in pictures] == row["dtype"].split(" + ")
        assert not any(picture.ends_blank for picture in pictures)


@pytest.mark.parametrize(
    ("name", "size_um", "full_scale"),
    [
        ("leica_16bit.ome.tif", 0.481471, 65535),
        ("imagej_float32_stack.tif", 0.168675, 4095),
        ("metamorph_12in16.tif", 6.25, 4095),
        ("shapes_packed_12bit_rgb.tif", math.nan, 4095),
        ("zeiss_axiocam_rgb.tif", math.nan, 255),
    ],
)
def test_real_files_give_their_scales(shared_data, name, size_um, full_scale):
    picture = decode((shared_data / "histology/formats" / name).read_bytes(), name)[0]
    assert picture.pixel_size_um == pytest.approx(size_um, rel=1e-5, nan_ok=True)
    assert picture.full_scale == full_scale


@pytest.mark.parametrize(
    ("data", "pages"),
    [
        (FILES["png"], [RGB]),
        (FILES["bmp"], [RGB]),
        (FILES["tiff stack"], [GREY] * 5),
        (FILES["imagej stack"], [GREY] * 5),
        (by_pillow(GREY, "bmp"), [GREY]),
        (by_pillow(np.dstack([RGB, GREY]), "png"), [RGB]),
        (by_pillow(np.dstack([GREY, GREY]), "png"), [GREY]),
        (by_pillow(np.dstack([RGB, GREY]), "tiff"), [RGB]),
        (imagecodecs.png_encode(DEEP), [DEEP]),
        (imagecodecs.png_encode(DEEP[..., 0].copy()), [DEEP[..., 0]]),
        (tiff(DEEP, byteorder=">", bigtiff=True, tile=(16, 16)), [DEEP]),
        (tiff(np.moveaxis(RGB, -1, 0), photometric="rgb", planarconfig="separate"), [RGB]),
        (tiff(255 - GREY, photometric="miniswhite"), [GREY]),
        (tiff(RGB[..., :2], planarconfig="contig", extrasamples=[0]), [GREY, RGB[..., 1]]),
    ],
    ids=lambda value: "",
)
def test_pixels_come_back_exactly(data, pages):
    pictures = decode(data, "slide")
    assert [picture.page for picture in pictures] == list(range(len(pages)))
    for picture, pixels in zip(pictures, pages, strict=True):
        np.testing.assert_array_equal(picture.pixels, pixels, strict=True)
        assert picture.full_scale == (255 if pixels.dtype == np.uint8 else 4095)


@pytest.mark.parametrize("kind", ["png", "bmp", "tiff"])
def test_a_palette_of_colours_is_expanded(kind):
    image = Image.fromarray(RGB).quantize(200)
    [picture] = decode(by_pillow(image, kind), "slide")
    np.testing.assert_array_equal(picture.pixels, image.convert("RGB"))


@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_upright(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = by_pillow(RGB, kind, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    np.testing.assert_array_equal(decode(data, "slide")[0].pixels, expected)


@pytest.mark.parametrize("kind", ["png", "jpeg", "bmp", "tiff"])
def test_a_resolution_is_a_pixel_size_unless_it_is_for_printing(kind):
    sizes = [decode(by_pillow(RGB, kind, dpi=(n, n)), "s")[0].pixel_size_um for n in (50_800, 300)]
    assert sizes == pytest.approx([0.5, math.nan], nan_ok=True)


def test_a_thumbnail_page_is_left_out():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(RGB[::4, ::4], subfiletype=1)
        writer.write(RGB)
    assert [picture.pixels.shape for picture in decode(file.getvalue(), "slide")] == [RGB.shape]


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("preallocated", [False, True])
def test_no_half_written_file_passes_for_whole(kind, preallocated):
    data = FILES[kind]
    whole = [picture.pixels.tobytes() for picture in decode(data, "slide")]
    for size in range(0, len(data) - 64, 37):
        try:
            pictures = decode(data[:size] + bytes(preallocated * (len(data) - size)), "slide")
        except Unfinished:
            continue
        assert pictures[0].ends_blank or [p.pixels.tobytes() for p in pictures] == whole, size


@pytest.mark.parametrize("kind", ["bmp", "tiff"])
def test_bright_pixels_that_break_off_are_refused_but_a_black_band_is_only_doubted(kind):
    data = FILES[kind]
    with pytest.raises(Unfinished, match="break off"):
        decode(data[:-1000] + bytes(1000), "slide")
    banded = np.pad(RGB, [(5, 5), (0, 0), (0, 0)])
    assert decode(by_pillow(banded, kind), "slide")[0].ends_blank


@given(st.sampled_from(list(FILES)), st.integers(0, 300), st.binary(min_size=1, max_size=4))
def test_damage_gives_pictures_or_a_message(kind, start, patch):
    data = FILES[kind]
    try:
        outcome = decode(data[:start] + patch + data[start + len(patch) :], "slide.x")
    except BenchsideError as error:
        outcome = str(error).startswith("slide.x ")
    assert outcome


def test_strips_that_are_not_listed_are_not_taken_for_black():
    with tifffile.TiffFile(file := io.BytesIO(FILES["lzw tiff"])) as opened:
        opened.pages.first.tags["ImageLength"].overwrite(10 * len(RGB))
    with pytest.raises(BenchsideError, match="some of its pixels are missing"):
        decode(file.getvalue(), "slide")


def test_a_picture_past_the_limit_is_refused_from_its_header():
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 2, 0, 0, 0)
    png = FILES["png"][:12] + header + struct.pack(">I", zlib.crc32(header)) + FILES["png"][33:]
    bmp = FILES["bmp"][:18] + struct.pack("<ii", 20_000, 20_000) + FILES["bmp"][26:]
    with tifffile.TiffFile(file := io.BytesIO(FILES["lzw tiff"])) as opened:
        for tag in ("ImageWidth", "ImageLength"):
            opened.pages.first.tags[tag].overwrite(20_000)
    for data in (png, bmp, file.getvalue()):
        with pytest.raises(BenchsideError, match="20,000 x 20,000 pixels, and the limit") as error:
            decode(data, "slide")
        assert not isinstance(error.value, Unfinished)
