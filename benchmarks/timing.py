"""What the benchmarks share."""

import time
from collections.abc import Callable


def best_seconds(function: Callable[[], object], repeat: int = 5) -> float:
    """The shortest of `repeat` calls, after one that loads and compiles whatever it needs."""
    function()
    times = []
    for _ in range(repeat):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)
