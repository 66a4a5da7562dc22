"""Each parser written here, as a function of bytes, with sound samples to damage."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from benchside.cli import templates
from benchside.cli.training.labels import read_labels
from benchside.drivers.camera.decoding import decode
from benchside.drivers.hr800.driver import HR800
from benchside.drivers.hr800.settings import HR800Settings
from benchside.drivers.skalar.dataq import MODELS, DataqDecoder
from benchside.drivers.skalar.driver import Skalar
from benchside.drivers.skalar.settings import SkalarSettings
from benchside.drivers.skalar.text import TextDecoder
from benchside.journal import records
from benchside.journal.index import StreamIndex
from benchside.journal.repair import repair
from benchside.processing.spectra.references import read_reference
from benchside.service.configuration import load_plan
from benchside.streams import Block, Close, Column, Constant, Event, Layout, MemoryOutlet, Open

AXIS = 400.5 + 2 * np.arange(9)
COUNTS = np.random.default_rng(0).integers(-50, 5000, (9, 9)) / 4
HEADER = "#Title=\t5 µm\n#AxisType[1]=Spectr\n#AxisUnit[1]=nm\n#AxisType[2]=X\n#AxisType[3]=Y\n"
LAYOUT = Layout(
    {"v": Column("float32", (2,), axes=("a",)), "n": Column("str")}, {"a": Constant([1, 2])}
)


@dataclass(frozen=True)
class Parser:
    """`parse` takes the path of a file called `name`, and may use `memory_mb` for it."""

    name: str
    parse: Callable[[Path], object]
    samples: list[bytes]
    memory_mb: int = 500


def spectra(path):
    driver = HR800(HR800Settings(folder=path.parent))
    driver.accepts(path)
    driver.read([path], MemoryOutlet())


def recording(path):
    Skalar(SkalarSettings()).read([path], MemoryOutlet())


def serial(decoder, data):
    for start in range(0, len(data), 97):
        list(decoder.decode(data[start : start + 97]))
    decoder.flush()
    decoder.diagnosis()


def dataq(path):
    data = path.read_bytes()
    serial(DataqDecoder(SkalarSettings(protocol="dataq"), MODELS[len(data) % 3]), data)


def journal(path):
    repair(path, path.with_name("aside"))
    for segment in StreamIndex(path).segments:
        list(segment.blocks())


def record(path):
    """Its checksum is right, as it would be if a faulty client had sent it."""
    kind, meta = path.read_bytes().ljust(1)[0], path.read_bytes()[1:]
    framed = records.frame(
        kind, records.unpack(meta) if _is_msgpack(meta) else {}, [bytes(8)], rows=1
    )
    [found] = records.split(framed)
    records.decode(found)
    if records.fits(LAYOUT, found):
        records.decode_rows(LAYOUT, [found])


def _is_msgpack(data):
    try:
        records.pack(records.unpack(data))
    except (ValueError, TypeError):
        return False
    return True


def _table(rows, separator=",", above=""):
    return (above + "".join(separator.join(map(str, row)) + "\r\n" for row in rows)).encode()


def _in_three_locales(*tables):
    european = [re.sub(rb"\.(?=\d)", b",", table.replace(b",", b";")) for table in tables]
    return [*tables, *european, tables[0].decode().encode("utf-16")]


def _pictures():
    pixels = np.random.default_rng(0).integers(1, 256, (16, 16, 3), np.uint8)
    image = Image.fromarray(pixels)
    for kind, mode in [("png", "RGB"), ("png", "P"), ("jpeg", "RGB"), ("bmp", "P"), ("tiff", "P")]:
        image.convert(mode).save(file := io.BytesIO(), kind)
        yield file.getvalue()
    for options in ({"compression": "lzw"}, {"compression": "zlib", "tile": (16, 16)}):
        tifffile.imwrite(file := io.BytesIO(), pixels, **options)
        yield file.getvalue()
    tifffile.imwrite(file := io.BytesIO(), pixels[:5, :, 0:1], imagej=True, truncate=True)
    yield file.getvalue()


def parsers() -> dict[str, Parser]:
    points = [[at // 3, at % 3, *row] for at, row in enumerate(COUNTS)]
    exported, single = [["", "", *AXIS], *points], list(zip(AXIS, COUNTS[0], strict=True))
    series = [["", *AXIS], *(row[1:] for row in points)]
    named = [["label", "x (mm)", "y", *AXIS], *(["émail", *row] for row in points)]
    columns = [["Raman shift (cm-1)", "a", "b"], *zip(AXIS, *COUNTS[:2], strict=True)]
    eye = [[at * 5, *COUNTS.flat[at : at + 2] / 500, at // 20] for at in range(40)]
    labels = [["file", "label", "patient"], *[["labels.csv", "bénin", 7]] * 3]
    rows = LAYOUT.conform(Block(v=[[1, 2]], n=["a"]))
    stored = [records.encode(m) for m in (Open(LAYOUT), rows, Event(1, "info", "a", "b"), Close())]
    metas = [bytes([r.kind]) + records.pack(r.meta) for r in records.split(b"".join(stored))]
    return {
        "exports": Parser(
            "map.txt",
            spectra,
            _in_three_locales(
                _table(exported, "\t", HEADER), _table(series, "\t"), _table(single, "\t")
            ),
        ),
        "tables of spectra": Parser(
            "map.csv", spectra, _in_three_locales(*map(_table, (named, columns, exported)))
        ),
        "references": Parser(
            "quartz.txt",
            read_reference,
            _in_three_locales(_table(single, ", ", "##NAME=a\n"), _table(single, " ")),
        ),
        "eye recordings": Parser(
            "eye.csv",
            recording,
            _in_three_locales(_table(eye, above="time (ms),left,right,trigger\n")),
        ),
        "labels": Parser(
            "labels.csv", lambda path: read_labels(path, bool), _in_three_locales(_table(labels))
        ),
        "configurations": Parser(
            "benchside.toml",
            load_plan,
            [templates.text(name).encode() for name in templates.names()],
        ),
        "eye lines": Parser(
            "port",
            lambda path: serial(TextDecoder(SkalarSettings()), path.read_bytes()),
            [_table([at, *row[1:]] for at, row in enumerate(eye))],
        ),
        "DATAQ": Parser("port", dataq, [b"start\r" + bytes.fromhex("0040 00c0 0001") * 100]),
        "pictures": Parser(
            "slide", lambda path: decode(path.read_bytes(), path.name), list(_pictures()), 2500
        ),
        "journals": Parser("stream", journal, [b"".join(stored) * 2]),
        "records": Parser("record", record, metas),
    }
