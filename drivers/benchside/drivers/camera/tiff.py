"""TIFF, page by page: a series would fill the missing files of an OME set with zeros."""

import io
import logging
import math
import re
from collections.abc import Iterator

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TiffFile, TiffPage

from benchside.drivers.camera import picture
from benchside.drivers.camera.picture import Picture, Unsupported
from benchside.streams import Array

MICROMETRES = {"nm": 1e-3, "µm": 1.0, "μm": 1.0, "um": 1.0, "\\u00B5m": 1.0, "mm": 1e3, "cm": 1e4}
MICROMETRES |= {"micron": 1.0, "microns": 1.0}
UNITS_PER_INCH: dict[int, float] = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}
GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)

# A damaged file is refused once, by name. The library would also log each fault that it meets.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def decode_tiff(data: bytes) -> list[Picture]:
    with TiffFile(io.BytesIO(data), is_ome=False) as tiff:
        pages = _pages(tiff, data)
        # MetaMorph, and ImageJ at times, put a whole stack behind the directory of its first plane.
        may_be_stack = len(pages) == 1 and (tiff.is_stk or tiff.pages.first.description)
        stack = tiff.series[0] if may_be_stack and tiff.series[0].is_truncated else None
        size_bytes = stack.nbytes if stack else sum(page.nbytes for page in pages)
        if size_bytes > picture.MAX_BYTES:
            raise Unsupported(picture.too_large(size_bytes))
        _check_pages(sum(map(_layers, pages)) * (stack.size // pages[0].size if stack else 1))
        if stack:
            planes = [(pages[0], plane) for plane in stack.asarray().reshape(-1, *pages[0].shape)]
        else:
            planes = [(page, page.asarray()) for page in pages]
        if len(planes) < (tiff.imagej_metadata or {}).get("images", 1):
            raise ValueError(f"it ends after {len(planes)} of its pages")
        blank = _link_is_blank(tiff, data) or any(
            _ends_blank(page, len(planes) // len(pages), data) for page in pages
        )
        pictures: list[Picture] = []
        for page, plane in planes:
            size_um, bits = _pixel_size_um(tiff, page), _bits(tiff, page)
            for view in _views(page, plane.reshape(page.shaped)):
                pixels = picture.upright(view, page.tags.valueof("Orientation", 1))
                white = picture.full_scale(pixels, bits)
                pictures.append(Picture(pixels, size_um, white, len(pictures), blank))
        return pictures


def _pages(tiff: TiffFile, data: bytes) -> list[TiffPage]:
    """All but thumbnails and the lower levels of a pyramid, once they are known to be whole."""
    _check_pages(len(tiff.pages))
    pages = [page.aspage() for page in tiff.pages]
    link = tiff.pages.next_page_offset or 0
    if not pages or any(data[link : link + tiff.tiff.offsetsize]):
        raise ValueError(f"it ends before page {len(pages) + 1}")
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
    for page in pages:
        _, _, height, width, _ = map(int, page.shaped)  # A damaged tag can hold many values.
        if not width * height or not page.dataoffsets:
            raise ValueError("a page has no pixels")
        picture.check_size(width, height)
        if page.is_tiled:  # A tile is decoded whole, however small the picture.
            picture.check_size(int(page.tilewidth), int(page.tilelength) * int(page.tiledepth))
        parts = zip(page.dataoffsets, page.databytecounts, strict=True)
        # The library would fill the strips or tiles that are not listed with zeros.
        all_listed = page.is_contiguous or len(page.dataoffsets) >= math.prod(page.chunked)
        if not (all_listed and all(0 < start < start + size <= len(data) for start, size in parts)):
            raise ValueError("some of its pixels are missing")
    return pages


def _check_pages(count: int) -> None:
    if count > picture.MAX_PAGES:
        raise Unsupported(f"it has {count:,} pages, and the limit is {picture.MAX_PAGES:,}")


def _layers(page: TiffPage) -> int:
    """How many pictures the page gives."""
    return page.imagedepth * (page.samplesperpixel if page.photometric in GREY else 1)


def _link_is_blank(tiff: TiffFile, data: bytes) -> bool:
    """Whether the zero that ends the list of pages is only the start of unwritten space."""
    rest = memoryview(data)[tiff.pages.next_page_offset :]
    return len(rest) >= picture.BLANK_END_BYTES and not np.frombuffer(rest, np.uint8).any()


def _ends_blank(page: TiffPage, planes: int, data: bytes) -> bool:
    start, end = page.dataoffsets[0], page.dataoffsets[-1] + page.databytecounts[-1]
    if page.is_contiguous:
        raw = memoryview(data)[start : start + planes * (end - start)]
        return picture.ends_blank(raw, max(1, (end - start) // math.prod(page.shaped[:3])))
    return not any(data[max(page.dataoffsets[-1], end - picture.BLANK_END_BYTES) : end])


def _views(page: TiffPage, shaped: Array) -> Iterator[Array]:
    """The pictures in a page. Channels that are not colours each give a grey one."""
    _, depth, height, width, _ = shaped.shape
    if shaped.dtype.kind not in "biuf":
        raise Unsupported(f"its pixels are of the type {shaped.dtype}")
    if shaped.dtype.kind == "b":
        shaped = shaped.astype(np.uint8)
    for samples in np.moveaxis(shaped, 0, -1).reshape(depth, height, width, -1):
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            yield picture.apply_palette(samples[..., 0], palette.astype(np.uint8))
        elif page.photometric == PHOTOMETRIC.RGB or (
            page.photometric == PHOTOMETRIC.YCBCR and page.compression in JPEG
        ):
            yield samples[..., :3]
        elif page.photometric in GREY:
            alphas = sum(extra != EXTRASAMPLE.UNSPECIFIED for extra in page.extrasamples)
            channels = np.moveaxis(samples, -1, 0)[: samples.shape[-1] - alphas]
            inverted = page.photometric == PHOTOMETRIC.MINISWHITE and samples.dtype.kind == "u"
            yield from (2**page.bitspersample - 1 - channels) if inverted else channels
        else:
            kind = getattr(page.photometric, "name", page.photometric)
            raise Unsupported(f"its colours are {kind}, not RGB or grey")


def _bits(tiff: TiffFile, page: TiffPage) -> int:
    """How many bits of a sample the camera used."""
    if page.photometric == PHOTOMETRIC.PALETTE:
        return 0
    stated = re.search(r'SignificantBits="(\d+)"', tiff.pages.first.description)
    return int(stated[1]) if stated else int(np.max(page.bitspersample))


def _pixel_size_um(tiff: TiffFile, page: TiffPage) -> float:
    description = tiff.pages.first.description
    numerator, denominator = page.tags.valueof("XResolution", (0, 1))[:2]
    per_unit = numerator / denominator if denominator else 0
    if ome := re.search(r'PhysicalSizeX="([0-9.]+(?:[eE][-+]?\d+)?)"', description):
        unit = re.search(r'PhysicalSizeXUnit="(.+?)"', description)
        return float(ome[1]) * MICROMETRES.get(unit[1] if unit else "µm", math.nan) or math.nan
    if per_unit and (imagej := (tiff.imagej_metadata or {}).get("unit")) in MICROMETRES:
        return float(MICROMETRES[imagej] / per_unit)
    if (metamorph := tiff.stk_metadata or {}).get("SpatialCalibration"):
        scale = MICROMETRES.get(metamorph.get("CalibrationUnits", ""), math.nan)
        return float(metamorph.get("XCalibration", math.nan) * scale)
    return picture.pixel_size_um(per_unit * UNITS_PER_INCH.get(page.resolutionunit, 0))
