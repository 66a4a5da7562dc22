"""Text and attributes in HDF5, such that any reader sees them and ours gets them back unchanged."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5s, h5t

from benchside.streams.layout import RESERVED_ATTRIBUTES

FORMAT_VERSION = 1
TEXT_DTYPE = h5py.string_dtype()


def segment_name(index: int) -> str:
    return f"segment_{index + 1:04d}"


def storable(text: str) -> str:
    """HDF5 cannot hold NUL, nor the stray bytes of a file name that is not valid Unicode."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def as_stored(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """What HDF5 has no type for becomes JSON, and is listed in `json_attributes`."""

    def has_type(value: object) -> bool:
        return isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63)

    as_json = {
        key: json.dumps(value, ensure_ascii=False)
        for key, value in attributes.items()
        if not has_type(value)
    }
    return {**attributes, **as_json, **({"json_attributes": list(as_json)} if as_json else {})}


def write_attributes(node: h5py.HLObject, /, **attributes: Any) -> None:
    """New ones: numbers, text or lists of text. A small run has hundreds, and `attrs` is slow."""
    for key, value in attributes.items():
        stored = storable(value) if isinstance(value, str) else value
        array = np.array(stored, TEXT_DTYPE if isinstance(value, str | list) else None)
        in_file, in_memory, space = _forms(array.dtype, array.shape)
        h5a.create(node.id, key.encode(), in_file, space).write(array, in_memory)


@functools.cache
def _forms(dtype: np.dtype[Any], shape: tuple[int, ...]) -> tuple[Any, Any, Any]:
    return h5t.py_create(dtype, logical=True), h5t.py_create(dtype), h5s.create_simple(shape)


def read_attributes(node: h5py.HLObject) -> dict[str, Any]:
    as_json = set(node.attrs.get("json_attributes", ()))
    nexus = {f"{axis}_indices" for axis in node.attrs.get("axes", ())}
    attributes = {}
    for key, value in node.attrs.items():
        if key not in RESERVED_ATTRIBUTES and key not in nexus:
            plain = value.item() if isinstance(value, np.generic) else value
            attributes[key] = json.loads(plain) if key in as_json else plain
    return attributes
