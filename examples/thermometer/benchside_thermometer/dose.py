import numpy as np
from pydantic import Field

from benchside.processing.stage import StageSettings, Transform
from benchside.streams import Block, Column, Layout


class ThermalDoseSettings(StageSettings):
    reference_c: float = Field(43, description="At this temperature, a minute counts as one.")


class ThermalDose(Transform[ThermalDoseSettings]):
    """Equivalent minutes so far: each degree above doubles the rate, each below quarters it."""

    def open(self, layout: Layout) -> Layout:
        self.last_ns: int | None = None
        self.total = 0.0
        return layout.replace("temperature", dose=Column("float64", unit="min"))

    def process(self, block: Block) -> Block:
        time_ns, excess = block["time"], block["temperature"] - self.settings.reference_c
        minutes = np.diff(time_ns, prepend=self.last_ns or time_ns[0]) / 60e9
        dose = self.total + np.nancumsum(minutes * np.where(excess > 0, 2.0, 4.0) ** excess)
        self.last_ns, self.total = time_ns[-1], dose[-1]
        return block.replace("temperature", dose=dose)
