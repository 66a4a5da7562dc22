"""The bytes of a TIFF, PNG, JPEG or BMP file to pictures."""

import warnings
from collections.abc import Callable

from benchside.drivers.camera.picture import MAX_BYTES, Picture, Unsupported, too_large
from benchside.drivers.folder import Unfinished
from benchside.streams import BenchsideError

__all__ = ["SUFFIXES", "WAY_OUT", "Picture", "decode", "refuse_oversized"]

SUFFIXES = (".tif", ".tiff", ".stk", ".png", ".jpg", ".jpeg", ".bmp")
WAY_OUT = "Save it as TIFF, PNG, JPEG or BMP."


def decode(data: bytes, name: str) -> list[Picture]:
    """One picture for each page. The content tells the format; `name` is for messages."""
    if not any(data[:8]):
        raise Unfinished(f"{name} is empty{', or starts with zeros' if data else ''}.")
    refuse_oversized(len(data), name)
    decoder = _decoder(data, name)
    try:
        with warnings.catch_warnings(action="ignore"):  # About metadata that is of no use here.
            return decoder(data)
    except Unsupported as error:
        raise BenchsideError(f"{name} is not read: {error}.") from None
    except Exception as error:  # Given damaged bytes, the libraries raise nearly every kind.
        cause = str(error).rstrip(".") or type(error).__name__
        raise Unfinished(f"{name} is damaged or cut short: {cause}.") from error


def refuse_oversized(file_bytes: int, name: str) -> None:
    if file_bytes > MAX_BYTES:
        raise BenchsideError(f"{name} is not read: {too_large(file_bytes)}.")


def _decoder(data: bytes, name: str) -> Callable[[bytes], list[Picture]]:
    if data.startswith((b"II", b"MM")):
        from benchside.drivers.camera.tiff import decode_tiff

        return decode_tiff
    from benchside.drivers.camera.bitmaps import decode_bmp, decode_jpeg, decode_png

    decoders = {b"\x89P": decode_png, b"\xff\xd8": decode_jpeg, b"BM": decode_bmp}
    if data[:2] not in decoders:
        raise BenchsideError(f"{name} does not hold a picture in a format that is read. {WAY_OUT}")
    return decoders[data[:2]]
