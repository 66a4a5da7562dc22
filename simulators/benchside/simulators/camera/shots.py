"""What the simulated camera has to save: drawn tissue, or the images in a folder."""

import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchside.simulators.camera.tissue import KINDS, Patient, draw_field
from benchside.streams import BenchsideError

FORMATS = {"tif": "TIFF", "png": "PNG", "jpg": "JPEG", "bmp": "BMP"}
FIELDS_PER_PATIENT = 2


class Shot(NamedTuple):
    name: str
    data: bytes
    label: str = ""
    patient: str = ""


def drawn_shots(shape: tuple[int, int], suffix: str = "tif", seed: int = 0) -> Iterator[Shot]:
    """Endless fields of normal and malignant patients in turn. Each name tells the truth."""
    random = np.random.default_rng(seed)
    for number, kind in enumerate(itertools.cycle(KINDS), 1):
        patient, name = Patient.draw(kind, random), f"s{seed}-p{number:03}"
        for field in range(1, FIELDS_PER_PATIENT + 1):
            file = io.BytesIO()
            options = {"quality": 92} if suffix == "jpg" else {}
            image = Image.fromarray(draw_field(patient, shape, random))
            image.save(file, FORMATS[suffix], **options)
            yield Shot(f"{name}-{field}-{kind}.{suffix}", file.getvalue(), kind, name)


def played_shots(folder: Path) -> Iterator[Shot]:
    """The images in and below `folder`, unchanged, in the order of their names."""
    suffixes = {*FORMATS, "tiff", "jpeg"}
    paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix[1:].lower() in suffixes)
    if not paths:
        raise BenchsideError(f"{folder} holds no TIFF, PNG, JPEG or BMP files to play.")
    return (Shot(path.name, path.read_bytes()) for path in paths)
