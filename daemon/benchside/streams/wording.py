"""Numbers, lists and users' text as they are put into a sentence."""

from collections.abc import Sequence


def counted(count: int, noun: str, plural: str = "") -> str:
    """As in "1 spike" and "2,000 spikes". Give the `plural` if it takes more than an s."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int) -> str:
    """As in "a, b and 7 more"."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def joined(separator: str, *parts: str) -> str:
    """Those of `parts` that are not empty."""
    return separator.join(part for part in parts if part)


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def printable(text: str) -> str:
    """Users' text cannot start a line of its own, or send the terminal a command."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
