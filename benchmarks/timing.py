"""What the benchmarks share."""

import time
from collections.abc import Callable
from typing import Any

from benchmarks.figures import Figure


def best_seconds(function: Callable[[], object], repeat: int = 5) -> float:
    """The shortest of `repeat` calls, after one that loads and compiles whatever it needs."""
    function()
    return min(seconds(function) for _ in range(repeat))


def seconds(function: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def side_by_side(
    what: str,
    ours: Callable[[], Any],
    peer_name: str,
    peer: Callable[[], Any],
    agree: Callable[[Any, Any], object],
    *,
    target: float | None = None,
    repeat: int = 7,
) -> Figure:
    """The best of `repeat` calls each, once `agree` has passed the results of a first call."""
    assert agree(ours(), peer()), f"{what}: Benchside and {peer_name} disagree"
    mine, theirs = (min(seconds(side) for _ in range(repeat)) for side in (ours, peer))
    return Figure(what, mine, "s", peer_name, theirs, target)
