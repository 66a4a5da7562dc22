"""The ways in which camera programs put a picture on disk."""

import time
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path

PIECES = 4


class Habit(StrEnum):
    WHOLE = "whole"  # In one go.
    SLOW = "slow"  # In pieces, with pauses between them.
    PREALLOCATED = "preallocated"  # At its full size at once, as zeros, and then filled slowly.
    RENAME = "rename"  # Slowly under a temporary name, and then renamed.
    OVERWRITE = "overwrite"  # Slowly over the bytes of an older file of that name, if there is one.


def write(
    path: Path,
    data: bytes,
    habit: Habit = Habit.WHOLE,
    seconds: float = 0.3,
    sleep: Callable[[float], object] = time.sleep,
) -> None:
    """Saves `data` as `path`. All habits but the first take `seconds`, spent in `sleep`."""
    if habit == Habit.WHOLE:
        path.write_bytes(data)
        return
    target = path.with_name(f"{path.name}.tmp") if habit == Habit.RENAME else path
    in_place = habit == Habit.OVERWRITE and target.exists()
    with target.open("r+b" if in_place else "wb") as file:
        if habit == Habit.PREALLOCATED:
            file.truncate(len(data))
        for piece in range(PIECES):
            sleep(seconds / PIECES)
            file.write(data[len(data) * piece // PIECES : len(data) * (piece + 1) // PIECES])
            file.flush()
        file.truncate()
    if habit == Habit.RENAME:
        target.replace(path)
