"""Past each limit in docs/limits.md comes a refusal, with little memory and in little time."""

import io
import itertools
import struct
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil
import pytest
import tifffile
from PIL import Image

from benchside.cli.training.labels import read_labels
from benchside.processing.spectra.references import read_reference
from benchside.processing.vergence.calibration import Calibration
from benchside.service.configuration import load_plan, make_source
from benchside.service.plugins import create_driver
from benchside.streams import BenchsideError, MemoryOutlet

pytestmark = pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="needs RLIMIT_AS")

SPARE_BYTES = 400 * 10**6
SIDE = 20_000
AXIS = b"," + b",".join(b"%d" % n for n in range(400, 60_000)) + b"\n"


def png_bomb():
    """Whole and sound: 400 million black pixels in 49 kB."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header, pixels = (
        struct.pack(">IIBBBBB", SIDE, SIDE, 1, 0, 0, 0, 0),
        bytes(SIDE * (SIDE // 8 + 1)),
    )
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(pixels))
        + chunk(b"IEND", b"")
    )


def jpeg_bomb():
    Image.new("L", (77, 77)).save(file := io.BytesIO(), "jpeg")
    return file.getvalue().replace(struct.pack(">HH", 77, 77), struct.pack(">HH", SIDE, SIDE))


def tiff(shape, tags=(), **options):
    tifffile.imwrite(
        file := io.BytesIO(), np.ones(shape, np.uint8), photometric="minisblack", **options
    )
    file.seek(0)
    with tifffile.TiffFile(file) as opened:
        for (tag, value), page in itertools.product(tags.items(), opened.pages) if tags else ():
            page.tags[tag].overwrite(value)
    return file.getvalue()


def stages(count):
    stage = '[stages.s{}]\ntype = "pca"\ninput = "s{}"\n'
    return "".join(stage.format(n, n + 1) for n in range(count)).encode()


LARGE = dict.fromkeys(["ImageWidth", "ImageLength", "RowsPerStrip"], 10_000)
ZLIB = {"compression": "zlib"}
# A file's name, its reader, its bytes or their number, and what the refusal says.
CASES = [
    ("bomb.png", "camera", png_bomb, "limit is 150 million"),
    ("bomb.jpg", "camera", jpeg_bomb, "limit is 150 million"),
    (
        "tile.tif",
        "camera",
        lambda: tiff((16, 16), {"TileWidth": 2**15, "TileLength": 2**15}, tile=(16, 16), **ZLIB),
        "limit is 150 million",
    ),
    ("deep.tif", "camera", lambda: tiff((11, 8, 8), LARGE, metadata=None, **ZLIB), "limit is 1 GB"),
    ("pages.tif", "camera", lambda: tiff((10_001, 2, 2)), "10,001 pages, and the limit"),
    ("stack.tif", "camera", lambda: tiff((10**6, 2, 2), truncate=True), "1,000,000 pages"),
    ("large.tif", "camera", 10**9 + 1, "limit is 1 GB"),
    ("line.txt", "hr800", lambda: b"1" * 20_000_000, "longer than 8,000,000"),
    ("axis.txt", "hr800", lambda: b"\t1\t2" * 300_000 + b"\n", "at most 500,000 channels"),
    ("header.txt", "hr800", lambda: b"#a=b\n" * 10**6, "over 10,000 lines"),
    ("remarks.txt", "hr800", lambda: (b"#a=" + b"b" * 10**6 + b"\n") * 9, "4 MB of header"),
    ("wide.csv", "hr800", lambda: b"a," * 201 + AXIS[1:] + b"1," * 201 + AXIS[1:], "over 200"),
    ("line.csv", "hr800", lambda: b"1," * 10**7, "longer than 8,000,000"),
    ("ragged.csv", "hr800", lambda: AXIS + b"a,1\n" * 10**4 + AXIS, "too few values"),
    ("large.csv", "hr800", 500 * 10**6 + 1, "limit of 500 MB"),
    ("large.wdf", "hr800", 4 * 10**9 + 1, "limit of 4000 MB"),
    ("line.tsv", "skalar", lambda: b"time,left,right\n" + b"1," * 10**7, "longer than 8,000,000"),
    (
        "gaps.csv",
        "skalar",
        lambda: b"time_ns,left,right\n" + b"".join(b"%d,0,0\n" % t for t in [*range(99), 10**9]),
        "limit is 10,000,000",
    ),
    ("eye.csv", "skalar", 500 * 10**6 + 1, "limit of 500 MB"),
    ("labels.csv", "labels", 100 * 10**6 + 1, "limit of 100 MB"),
    ("quartz.txt", "reference", 20 * 10**6 + 1, "limit of 20 MB"),
    ("large.toml", "configuration", 10**9, "1 MB"),
    ("stages.toml", "configuration", lambda: stages(5000), "5,000 stages, and the limit is 180"),
    (
        "sources.toml",
        "configuration",
        lambda: b"".join(b"[sources.s%d]\n" % n for n in range(65)),
        "the limit is 64",
    ),
    ("eyes.toml", "calibration", 10**9, "limit of 1 MB"),
]
READERS = {
    "labels": lambda path: read_labels(path, bool),
    "reference": read_reference,
    "configuration": load_plan,
    "calibration": Calibration.load,
}


def cap_memory():
    import imagecodecs  # noqa: F401

    cap = psutil.Process().memory_info().vms + SPARE_BYTES
    psutil.Process().rlimit(psutil.RLIMIT_AS, (cap, cap))


def refusal(reader, path):
    """The message, and the CPU seconds that it took."""
    started, out = time.process_time(), MemoryOutlet()
    try:
        if reader in READERS:
            READERS[reader](path)
        else:
            table = {"driver": reader} | ({} if reader == "skalar" else {"folder": "."})
            create_driver(make_source("source", table, path.parent)).read([path], out)
    except BenchsideError as error:
        out.event("error", "refused", str(error))
    return " ".join(event.message for event in out.events), time.process_time() - started


@pytest.fixture(scope="module")
def capped():
    with ProcessPoolExecutor(1, get_context("spawn"), cap_memory) as process:
        yield process


@pytest.mark.parametrize(("name", "reader", "content", "words"), CASES, ids=[c[0] for c in CASES])
def test_past_a_limit_comes_a_refusal(tmp_path, capped, name, reader, content, words):
    with (tmp_path / name).open("wb") as file:
        if isinstance(content, int):
            file.truncate(content)
        else:
            file.write(content())
    message, cpu_s = capped.submit(refusal, reader, tmp_path / name).result()
    (tmp_path / name).unlink()
    assert words in message
    assert name in message
    assert cpu_s < 5
