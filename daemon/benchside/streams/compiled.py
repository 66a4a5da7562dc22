"""The one way in which tight loops are compiled."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compiles on first use and caches on disk. NaN and infinity behave as they do in NumPy."""
    # Sums may be reordered, which lets them vectorize. The GIL is released for the heartbeat.
    fastmath = {"contract", "reassoc", "nsz"}
    jit = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True)
    dispatcher = jit(function)
    with contextlib.suppress(RuntimeError):  # There is no folder that this user may write.
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, made so that a power cut, a full disk or an upgrade costs only time."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first import all that it can compile, SciPy too: 0.2 s and 25 MB.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:
            self._forget()
            return None

    def save_overload(self, signature: Any, code: Any) -> None:
        try:
            super().save_overload(signature, code)
        except Exception:
            self._forget()  # The index is written first, and may now name a file of older code.

    def _index_key(self, signature: Any, codegen: Any) -> tuple[object, ...]:
        return (*super()._index_key(signature, codegen), *_built_in(self._py_func))

    def _forget(self) -> None:
        with contextlib.suppress(OSError):
            self.flush()


def _built_in(function: Any) -> Iterator[str]:
    """The constants and callees that end up in the code. Numba watches only the caller's file."""
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, int | float | tuple | np.generic):
            yield repr(value)
        elif is_jitted(value) and value.py_func is not function:
            yield hashlib.sha256(Path(value.py_func.__code__.co_filename).read_bytes()).hexdigest()
            yield from _built_in(value.py_func)
