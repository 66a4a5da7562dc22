"""Text and attributes in HDF5, such that any reader sees them and ours gets them back unchanged."""

import json
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np

from benchside.streams.layout import RESERVED_ATTRIBUTES

FORMAT_VERSION = 1


def segment_name(index: int) -> str:
    return f"segment_{index + 1:04d}"


def storable(text: str) -> str:
    """HDF5 cannot hold NUL, nor the stray bytes of a file name that is not valid Unicode."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def write_attributes(node: h5py.HLObject, attributes: Mapping[str, Any]) -> None:
    """What HDF5 has no type for is stored as JSON, and listed in `json_attributes`."""
    as_json = []
    for key, value in attributes.items():
        if isinstance(value, str):
            node.attrs[key] = storable(value)
        elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
            node.attrs[key] = value
        else:
            node.attrs[key] = storable(json.dumps(value, ensure_ascii=False))
            as_json.append(key)
    if as_json:
        node.attrs["json_attributes"] = as_json


def read_attributes(node: h5py.HLObject) -> dict[str, Any]:
    as_json = set(node.attrs.get("json_attributes", ()))
    nexus = {f"{axis}_indices" for axis in node.attrs.get("axes", ())}
    attributes = {}
    for key, value in node.attrs.items():
        if key not in RESERVED_ATTRIBUTES and key not in nexus:
            plain = value.item() if isinstance(value, np.generic) else value
            attributes[key] = json.loads(plain) if key in as_json else plain
    return attributes
