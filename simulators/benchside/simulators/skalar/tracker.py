"""The tracker's analog outputs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from benchside.simulators.skalar.model import Session
from benchside.streams import Array

VOLTS_PER_DEGREE = {"left": 0.25, "right": 0.22, "target": 0.25}
OFFSET_VOLTS = {"left": 0.4, "right": -0.3, "target": 0.0}
RAIL_VOLTS = 10.0


@dataclass(frozen=True)
class Signals:
    """What the ADC samples: `left`, `right` and any others, in the order of its inputs."""

    channels: Mapping[str, Array]
    rate_hz: float

    @classmethod
    def of(cls, session: Session) -> "Signals":
        channels = {"left": session.left, "right": session.right, "trigger": session.trigger}
        return cls(channels, session.rate_hz).in_volts()

    @classmethod
    def fixating(cls, angle_deg: float) -> "Signals":
        """Both eyes resting on one target, as for a calibration."""
        left, right = np.random.default_rng(0).normal(angle_deg, 0.02, (2, 1000))
        return cls({"left": left, "right": right, "trigger": np.zeros(1000)}, 200.0).in_volts()

    def __len__(self) -> int:
        return len(self.channels["left"])

    def in_volts(self) -> "Signals":
        """What the tracker makes of positions in degrees. Each eye has its own gain and offset."""
        channels = dict(self.channels)
        for name in VOLTS_PER_DEGREE.keys() & channels.keys():
            volts = OFFSET_VOLTS[name] + VOLTS_PER_DEGREE[name] * channels[name]
            channels[name] = np.clip(volts, -RAIL_VOLTS, RAIL_VOLTS)
        return Signals(channels, self.rate_hz)

    def at(self, name: str, samples: Array) -> Array:
        """A channel at or between samples. After its end it starts again."""
        values, whole = self.channels[name], samples.astype(int)
        before, after = values[whole % len(values)], values[(whole + 1) % len(values)]
        between = (samples > whole) & (name != "trigger")
        return np.asarray(np.where(between, before + (samples - whole) * (after - before), before))
