"""From labelled image files to a dataset, by the same decoder and features as the daemon's."""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

import numpy as np
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from benchside.cli.terminal import progress_bar
from benchside.cli.training.cache import cached
from benchside.cli.training.dataset import Dataset, Item
from benchside.cli.training.labels import Entry, Labels
from benchside.drivers.camera.decoding import SUFFIXES, Picture, decode
from benchside.drivers.camera.picture import MAX_BYTES
from benchside.processing.classification.model import Model
from benchside.processing.histology.features import (
    FeatureSettings,
    MethodName,
    NoFeatures,
    count_features,
    extract_features,
)
from benchside.streams import Array, BenchsideError
from benchside.streams.errors import suggest

Given = TypeVar("Given")
Made = TypeVar("Made")

_loading = threading.Lock()


class Unusable(BenchsideError):
    """One file is left out, and the rest go on."""


class Measured(NamedTuple):
    entry: Entry
    digest: str
    shape: tuple[int, ...]
    pixel_size_um: float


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
    images, unread = _on_all_cores("Reading images", _measure, labels.entries)
    if images and settings.tile_shape is None:
        shapes, sizes_um = [i.shape for i in images], [i.pixel_size_um for i in images]
        settings = settings.fitted_to(shapes, sizes_um)
    items, undescribed = _on_all_cores(
        "Computing features", lambda image: _describe(image, settings), images
    )
    notes = [*labels.notes, *unread, *undescribed]
    name = "+".join(settings.methods)
    return Dataset(labels, items, settings.model_dump(mode="json"), name, notes).without_copies()


def _measure(entry: Entry) -> Measured:
    if entry.path.stat().st_size > MAX_BYTES:
        raise Unusable(f"{entry.name} is larger than {MAX_BYTES / 1e9:g} GB.")
    digest = hashlib.sha256(entry.path.read_bytes()).hexdigest()

    def measure() -> Array:
        picture = _largest_page(entry)
        return np.array([picture.pixel_size_um, *picture.pixels.shape])

    pixel_size_um, *shape = cached(f"size of {digest}", measure).tolist()
    return Measured(entry, digest, tuple(map(int, shape)), pixel_size_um)


def _describe(image: Measured, settings: FeatureSettings) -> Item:
    def describe() -> Array:
        with _loading:  # So that only one thread loads compiled code or the backbone.
            count_features(settings)
        page = _largest_page(image.entry)
        try:
            return extract_features(page.pixels, page.full_scale, settings, page.pixel_size_um)[0]
        except NoFeatures as error:
            raise Unusable(f"{image.entry.name}: {error}") from None

    vectors = cached(f"{settings.model_dump_json()} of {image.digest}", describe)
    return Item(image.entry, image.digest, vectors)


def _largest_page(entry: Entry) -> Picture:
    try:
        pages = decode(entry.path.read_bytes(), entry.name)
    except BenchsideError as error:
        raise Unusable(str(error)) from None
    return max(pages, key=lambda page: page.pixels.size)


def _on_all_cores(
    title: str, work: Callable[[Given], Made], jobs: Sequence[Given]
) -> tuple[list[Made], list[str]]:
    """The results, and a note for each file that gave none."""
    results, notes = [], []
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        with threadpool_limits(1), progress_bar() as bar:
            for future in bar.track([pool.submit(work, job) for job in jobs], description=title):
                try:
                    results.append(future.result())
                except Unusable as error:
                    notes.append(f"Left out {error}")
    finally:
        pool.shutdown(cancel_futures=True)
    return results, notes
