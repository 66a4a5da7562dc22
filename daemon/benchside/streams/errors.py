"""Errors that are meant for the user."""

import contextlib
import difflib
import sys
from collections.abc import Iterable, Iterator


class BenchsideError(Exception):
    """Names the thing, the cause and the way out. Shown without a traceback."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or else all of them."""
    names = sorted(choices)
    if nearest := difflib.get_close_matches(word.lower(), names, n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {', '.join(names)}." if names else "There is none to choose from."


def explain(error: BaseException) -> str:
    """One line for any exception: ours as written, others with their type."""
    return str(error) if isinstance(error, BenchsideError) else f"{type(error).__name__}: {error}"


@contextlib.contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Goes round the imports of an extra, to say how to install it if they fail."""
    try:
        yield
    except ImportError:
        # Another environment's pip would look for a package of our name on the index.
        python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
        raise BenchsideError(
            f'{what} needs an extra. Install it with: {python} -m pip install "benchside[{extra}]"'
        ) from None
