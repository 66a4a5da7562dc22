"""The one way in which tight loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compiles on first use and caches on disk. NaN and infinity behave as they do in NumPy."""
    # Sums may be reordered, which lets them vectorize. The GIL is released for the heartbeat.
    jit = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"}
    )
    return cast(Function, jit(function))
