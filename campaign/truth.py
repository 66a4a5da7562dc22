"""What the instruments sent and what the hub acknowledged, as plain numbers."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

VOLTS_PER_COUNT = 10 / 32768
LAP = 2**14


def eye_numbers(lap_volts: Array, step_volts: Array) -> Array:
    """Two spare inputs of the ADC carry each sample's number. NaN where the sample is NaN."""
    lap, step = (np.rint(v.astype(float) / VOLTS_PER_COUNT) for v in (lap_volts, step_volts))
    return np.asarray(lap * LAP + step)


def probe_values(numbers: Array) -> Array:
    """What the script publishes in the rows with these numbers."""
    return np.asarray(numbers[:, np.newaxis] * [0.5, -3.0, 7.25])


class Receipt(NamedTuple):
    """By `at_s` on `time.perf_counter`, the hub had the rows numbered from `first` to `stop`."""

    at_s: float
    first: int
    stop: int


@dataclass
class Truth:
    maps: dict[str, dict[str, Array]] = field(default_factory=dict)  # Each field, by file.
    images: dict[str, Array] = field(default_factory=dict)
    eye: dict[str, Array] = field(default_factory=dict)  # Each channel. They repeat endlessly.
    set_back_from_s: float = 0  # A run that is dated earlier began after the clock was set back.
    marks: list[str] = field(default_factory=list)  # Those acknowledged.
    receipts: dict[str, list[Receipt]] = field(default_factory=lambda: {"eye": [], "probe": []})
