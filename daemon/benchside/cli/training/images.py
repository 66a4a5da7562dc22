"""From labelled image files to a dataset, by the same decoder and features as the daemon's."""

import hashlib
import re
import threading
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from pydantic import ValidationError

from benchside.cli.training.cache import cached
from benchside.cli.training.dataset import Dataset, Item
from benchside.cli.training.labels import Entry, Labels
from benchside.cli.training.pool import left_out_on_error, on_all_cores
from benchside.drivers.camera.decoding import SUFFIXES, Picture, decode, refuse_oversized
from benchside.processing.classification.model import Model
from benchside.processing.histology.features import (
    FeatureSettings,
    count_features,
    extract_features,
)
from benchside.processing.histology.quality import MIN_DETAIL_FRACTION, measure_quality
from benchside.processing.histology.settings import MethodName
from benchside.streams import Array, BenchsideError
from benchside.streams.errors import suggest

_loading = threading.Lock()


class Measured(NamedTuple):
    entry: Entry
    digest: str
    shape: tuple[int, ...]
    pixel_size_um: float
    blank: bool


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def feature_settings(
    names: str | None = None, blocks: int | None = None, backbone: str | None = None
) -> FeatureSettings:
    """The settings that the command line asks for. Naming a backbone chooses its features."""
    chosen: dict[str, Any] = {}
    if backbone:
        # The model must find a folder from wherever it is used.
        folder = Path(backbone).expanduser()
        chosen["backbone"] = str(folder.resolve()) if folder.is_dir() else backbone
        names = names or "backbone"
    if names:
        chosen["methods"] = list(dict.fromkeys(re.split(r"\s*[+,]\s*", names.strip().lower())))
        for name in chosen["methods"]:
            if name not in (known := get_args(MethodName)):
                raise BenchsideError(f'There are no features "{name}". {suggest(name, known)}')
    if blocks:
        chosen["blocks"] = blocks
    return FeatureSettings(**chosen)


def settings_of(model: Model, name: str) -> FeatureSettings:
    try:
        return FeatureSettings.model_validate(model.metadata.get("features"))
    except ValidationError:
        raise BenchsideError(
            f"{name} was not trained on the image features of this version of Benchside. "
            "Train it again."
        ) from None


def read_images(labels: Labels, settings: FeatureSettings) -> Dataset:
    """Settings that are not a model's are first fitted to the size and scale of the images."""
    images, unread = on_all_cores("Reading images", _measure, labels.entries)
    images, blank = _without_stray_blanks(images)
    if images and settings.tile_shape is None:
        shapes, sizes_um = [i.shape for i in images], [i.pixel_size_um for i in images]
        settings = settings.fitted_to(shapes, sizes_um)
    items, undescribed = on_all_cores(
        "Computing features", lambda image: _describe(image, settings), images
    )
    notes = [*labels.notes, *unread, *blank, *undescribed]
    name = "+".join(settings.methods)
    return Dataset(labels, items, settings.model_dump(mode="json"), name, notes).without_copies()


def _measure(entry: Entry) -> Measured:
    with entry.path.open("rb") as file:
        with left_out_on_error():
            refuse_oversized(entry.path.stat().st_size, entry.name)
        digest = hashlib.file_digest(file, "sha256").hexdigest()

    def measure() -> Array:
        page = _largest_page(entry)
        with left_out_on_error(f"{entry.name}: "):
            detail = measure_quality(page.pixels, page.full_scale).detail_fraction
        return np.array([page.pixel_size_um, detail, *page.pixels.shape])

    pixel_size_um, detail, *shape = cached(f"size and detail of {digest}", measure).tolist()
    is_blank = detail < MIN_DETAIL_FRACTION
    return Measured(entry, digest, tuple(map(int, shape)), pixel_size_um, is_blank)


def _without_stray_blanks(images: list[Measured]) -> tuple[list[Measured], list[str]]:
    """They would teach a model that bare glass is tissue. A class of blank fields is kept."""
    counts = Counter((image.entry.label, image.blank) for image in images)
    kept, notes = [], []
    for image in images:
        if image.blank and counts[image.entry.label, True] < counts[image.entry.label, False]:
            notes.append(f"Left out: {image.entry.name} is blank.")
        else:
            kept.append(image)
    return kept, notes


def _describe(image: Measured, settings: FeatureSettings) -> Item:
    def describe() -> Array:
        with _loading:  # So that only one thread loads compiled code or the backbone.
            count_features(settings)
        page = _largest_page(image.entry)
        with left_out_on_error(f"{image.entry.name}: "):
            return extract_features(page.pixels, page.full_scale, settings, page.pixel_size_um)[0]

    vectors = cached(f"{settings.model_dump_json()} of {image.digest}", describe)
    return Item(image.entry, image.digest, vectors)


def _largest_page(entry: Entry) -> Picture:
    with left_out_on_error():
        return max(decode(entry.path.read_bytes(), entry.name), key=lambda page: page.pixels.size)
