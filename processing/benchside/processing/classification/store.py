"""Models on disk: plain arrays in HDF5, a group for each part. Loading one runs no code."""

import dataclasses
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import h5py
import numpy as np

from benchside.processing.classification.model import Model
from benchside.processing.classification.novelty import Novelty
from benchside.processing.classification.predictors import Predictor
from benchside.processing.classification.scaling import Scaling
from benchside.streams import BenchsideError
from benchside.streams.files import whole_file

FORMAT = "benchside model"
FORMAT_VERSION = 1
PARTS = {part.__name__: part for part in (Model, Scaling, Novelty, *get_args(Predictor))}


def save_model(model: Model, path: Path) -> None:
    """Writes a new file. An existing one is never overwritten."""
    with whole_file(path) as partial, h5py.File(partial, "w", libver=("v108", "v110")) as file:
        file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION)
        _write_part(file, model)


def load_model(path: Path) -> Model:
    with _open(path) as file:
        model: Model = _read_part(file)
        return dataclasses.replace(model, classes=tuple(model.classes))


def read_metadata(path: Path) -> dict[str, Any]:
    """A model's metadata, without its arrays. "features" holds its feature settings."""
    with _open(path) as file:
        metadata: dict[str, Any] = json.loads(file.attrs["metadata"])
        return metadata


def _write_part(group: h5py.Group, part: Any) -> None:
    group.attrs["part"] = type(part).__name__
    for name, value in vars(part).items():
        if dataclasses.is_dataclass(value):
            _write_part(group.create_group(name), value)
        elif isinstance(value, np.ndarray):
            # The checksum makes a damaged file an error, not a wrong label.
            group.create_dataset(name, data=value, compression="gzip", fletcher32=True)
        else:
            group.attrs[name] = json.dumps(value)


def _read_part(group: h5py.Group) -> Any:
    part = PARTS[group.attrs["part"]]

    def read(name: str) -> Any:
        if name not in group:
            return json.loads(group.attrs[name])
        return _read_part(group[name]) if isinstance(group[name], h5py.Group) else group[name][()]

    return part(**{field.name: read(field.name) for field in dataclasses.fields(part)})


@contextmanager
def _open(path: Path) -> Iterator[h5py.File]:
    advice = f"Make one with: benchside train LABELS.csv -o {path.name}"
    if not path.is_file():
        raise BenchsideError(f"There is no model at {path}. {advice}")
    not_a_model = BenchsideError(f"{path} is not a Benchside model. {advice}")
    if not h5py.is_hdf5(path):
        raise not_a_model
    try:
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs.get("format") != FORMAT:
                raise not_a_model
            if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                raise BenchsideError(
                    f"{path} is a model of format {version}, and this Benchside reads up to "
                    f"{FORMAT_VERSION}. Upgrade Benchside."
                )
            yield file
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        raise BenchsideError(
            f"The model {path} is damaged or cut short ({error}). Copy or train it again."
        ) from error
