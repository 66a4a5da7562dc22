"""Models, chains and normals on disk: plain arrays in HDF5. Loading one runs no code."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from benchside.streams import BenchsideError
from benchside.streams.files import sha256_of, whole_file

PREFIX = "benchside "


@dataclass(frozen=True)
class Format:
    """A kind of file that holds a dataclass of arrays, JSON values and further `parts`."""

    kind: str
    version: int
    parts: Sequence[type]
    advice: str  # For when there is no such file. It may hold its {name}.

    def save(self, whole: Any, path: Path) -> None:
        """Writes a new file. An existing one is never overwritten."""
        with whole_file(path) as partial, h5py.File(partial, "w", libver=("v108", "v110")) as file:
            file.attrs.update(format=PREFIX + self.kind, format_version=self.version)
            _write_part(file, whole)

    def load(self, path: Path) -> Any:
        with self.open(path) as file:
            return _read_part(file, {part.__name__: part for part in self.parts})

    @contextmanager
    def open(self, path: Path) -> Iterator[h5py.File]:
        advice = self.advice.format(name="NEW.h5" if path.exists() else path.name)
        if not path.is_file():
            raise BenchsideError(f"There is no {self.kind} at {path}. {advice}")
        foreign = BenchsideError(f"{path} is not a Benchside {self.kind}. {advice}")
        if not h5py.is_hdf5(path):
            raise foreign
        try:
            with h5py.File(path, "r", locking=False) as file:
                if file.attrs.get("format") != PREFIX + self.kind:
                    raise foreign
                if (version := file.attrs["format_version"]) > self.version:
                    raise BenchsideError(
                        f"{path} is a {self.kind} of format {version}, and this Benchside reads "
                        f"up to {self.version}. Upgrade Benchside."
                    )
                yield file
        except (OSError, KeyError, RuntimeError, ValueError) as error:
            raise BenchsideError(
                f"The {self.kind} {path} is damaged or cut short ({error}). Copy or make it again."
            ) from error


def kind_of(path: Path) -> str:
    """Such as "model" or "chain". Empty for a file that is neither, or cannot be read."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            return str(file.attrs.get("format", "")).removeprefix(PREFIX)
    except OSError:
        return ""


def model_attributes(path: Path) -> dict[str, str]:
    """Those by which a result names the file that gave it."""
    return {"model": path.name, "model_sha256": sha256_of(path)}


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


def _read_part(group: h5py.Group, parts: Mapping[str, type]) -> Any:
    part = parts[group.attrs["part"]]

    def read(name: str) -> Any:
        if name not in group:
            return json.loads(group.attrs[name])
        held = group[name]
        return _read_part(held, parts) if isinstance(held, h5py.Group) else held[()]

    return part(**{field.name: read(field.name) for field in dataclasses.fields(part)})
