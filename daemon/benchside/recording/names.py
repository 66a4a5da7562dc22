"""Users' text as part of a file's name."""

import re

MOST_BYTES = 80


def plain_name(text: str) -> str:
    """Letters, digits and hyphens, short enough for any file system."""
    words = "-".join(re.findall(r"[^\W_]+", text))
    return words.encode()[:MOST_BYTES].decode(errors="ignore").rstrip("-")
