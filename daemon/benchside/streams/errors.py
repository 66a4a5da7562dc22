"""Errors that are meant for the user."""

import difflib
from collections.abc import Iterable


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
