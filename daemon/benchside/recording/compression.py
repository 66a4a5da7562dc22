"""A chunk as HDF5's shuffle and gzip filters would leave it, by quicker means than their zlib."""

import zlib

import numpy as np
from imagecodecs import deflate_encode
from isal import isal_zlib

from benchside.streams import Array

SAMPLE_BYTES = 2**14
NOISE_SHARE = 0.7
"""Numbers that shrink no further than this are noise, of which more effort makes no less."""

FUTILE_SHARE = 0.99
"""A plane that shrinks no further than this is stored as it is."""

_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"


def compress(chunk: Array, *, hurry: bool) -> bytes:
    planes = _shuffled(chunk)
    shares = [_share_left(plane) for plane in planes]
    if not hurry and (len(planes) == 1 or np.mean(shares) <= NOISE_SHARE):
        return bytes(deflate_encode(planes.tobytes(), 4))
    # High and low bytes have little in common, so each plane gets codes of its own.
    parts = [_HEADER]
    for plane, share in zip(planes, shares, strict=True):
        library, level = (zlib, 0) if share > FUTILE_SHARE else (isal_zlib, 2)
        stream = library.compressobj(level, wbits=-zlib.MAX_WBITS)
        parts += stream.compress(plane.data), stream.flush(library.Z_FULL_FLUSH)
    return b"".join([*parts, _LAST_BLOCK, isal_zlib.adler32(planes.data).to_bytes(4)])


def _shuffled(chunk: Array) -> Array:
    """The first byte of every number, then the second, and so on."""
    words = np.ascontiguousarray(chunk).reshape(-1).view(f"<u{chunk.itemsize}")
    planes = np.empty((chunk.itemsize, len(words)), np.uint8)
    for byte, plane in enumerate(planes):
        np.right_shift(words, 8 * byte, out=plane, casting="unsafe")
    return planes


def _share_left(plane: Array) -> float:
    """Judged by eight stretches of it."""
    stretches = plane[: len(plane) // 8 * 8].reshape(8, -1)
    sample = stretches[:, : SAMPLE_BYTES // 8].tobytes()
    return len(isal_zlib.compress(sample, 1)) / max(len(sample), 1)
