"""Colours that suit colour-blind readers, on light and on dark."""

import numpy as np

from benchside.streams import Array

# Okabe and Ito's set, then Paul Tol's muted one.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#882255", "#44aa99", "#999933", "#aa4499", "#ddcc77", "#117733", "#cc6677"),
)
GREY = "#9aa0a6"
FAINT = "#9aa0a655"
INK = "ink"
"""Whatever colour the text has."""

RAMP = (
    *("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c"),
    *("#28ae80", "#5ec962", "#addc30", "#fde725"),
)
"""Viridis."""


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def rgba(code: str) -> Array:
    return np.frombuffer(bytes.fromhex(code[1:].ljust(8, "f")), np.uint8)


def by_category(indices: Array, colours: list[str]) -> Array:
    """An index of -1 is grey."""
    return np.take([*map(rgba, colours), rgba(GREY)], indices, axis=0)


def by_value(values: Array, low: float, high: float) -> Array:
    """NaN is grey."""
    anchors, steps = np.array([*map(rgba, RAMP)]), np.linspace(0, len(RAMP) - 1, 256)
    ramp = np.column_stack([np.interp(steps, range(len(RAMP)), part) for part in anchors.T])
    table = np.vstack([ramp, rgba(GREY)]).astype(np.uint8)
    levels = np.clip((values.astype(float) - low) / (high - low or 1), 0, 1) * 255
    colours: Array = table[np.nan_to_num(levels, nan=-1).astype(int)]
    return colours
