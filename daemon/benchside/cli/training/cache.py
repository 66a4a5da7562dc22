"""Arrays that are slow to compute, kept in the user's cache folder. It may be deleted at will."""

import contextlib
import hashlib
import importlib.metadata
import os
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchside.streams import Array

RELEASE = importlib.metadata.version("benchside")  # Another may decode a file differently.


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or Path.home() / ".cache", "benchside", "features")


def cached(key: str, compute: Callable[[], Array]) -> Array:
    """The array saved under `key`, or else a new one. A broken or full cache only costs time."""
    digest = hashlib.sha256(f"{RELEASE} {key}".encode()).hexdigest()
    path = cache_folder() / f"{digest[:32]}.npy"
    with contextlib.suppress(OSError, ValueError, EOFError):
        saved: Array = np.load(path)
        return saved
    values = compute()
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Two commands may be after the same array.
        own = path.with_stem(uuid.uuid4().hex)
        np.save(own, values)
        own.replace(path)
    return values
