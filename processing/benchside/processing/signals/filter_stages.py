"""The stages `filter` and `decimate`."""

import dataclasses
import importlib
import math
from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from benchside.processing.signals.channels import channels, rate_of
from benchside.processing.signals.filters import CausalFilter, Decimator
from benchside.processing.stage import StageSettings, Transform
from benchside.streams import Block, Layout


class ChannelSettings(StageSettings):
    fields: tuple[str, ...] | None = Field(
        None, description="What to filter. By default all floats but `trigger` and `target`."
    )


class FilterSettings(ChannelSettings):
    lowpass_hz: PositiveFloat | None = Field(None, description="Removes what is faster.")
    highpass_hz: PositiveFloat | None = Field(None, description="Removes what is slower.")
    notch_hz: PositiveFloat | None = Field(None, description="Removes one frequency, such as hum.")
    order: int = Field(4, ge=1, le=12, description="Of the Butterworth filters.")

    @model_validator(mode="after")
    def _passes_a_band(self) -> Self:
        if not (self.lowpass_hz or self.highpass_hz or self.notch_hz):
            raise ValueError("give lowpass_hz, highpass_hz or notch_hz")
        if (self.highpass_hz or 0) >= (self.lowpass_hz or math.inf):
            raise ValueError("highpass_hz must be below lowpass_hz, or nothing would pass")
        return self


class Filter(Transform[FilterSettings]):
    """A causal Butterworth or notch filter."""

    @classmethod
    def prepare(cls, settings: FilterSettings) -> None:
        importlib.import_module("scipy.signal")

    def open(self, layout: Layout) -> Layout:
        names = channels(layout, self.settings.fields)
        design = self.settings.model_dump(exclude={"fields"})
        self.filters = {
            name: CausalFilter.butterworth(
                rate_of(layout), math.prod(layout.fields[name].shape), **design
            )
            for name in names
        }
        return _as_floats(layout, names)

    def process(self, block: Block) -> Block:
        filtered = {
            name: each.transform(block[name].reshape(block.rows, -1)).reshape(block[name].shape)
            for name, each in self.filters.items()
        }
        return block.replace(**filtered)


class DecimateSettings(ChannelSettings):
    factor: int = Field(ge=2, le=1000, description="Keeps one row in so many.")


class Decimate(Transform[DecimateSettings]):
    """Lowers the rate behind a low-pass filter, with no delay."""

    def open(self, layout: Layout) -> Layout:
        self.smoothed = channels(layout, self.settings.fields)
        self.decimator = Decimator(self.settings.factor)
        self.waiting = Block()
        if "rate_hz" in layout.attributes:
            layout = layout.with_attributes(rate_hz=rate_of(layout) / self.settings.factor)
        return _as_floats(layout, self.smoothed)

    def process(self, block: Block) -> Block:
        before = self.waiting if self.waiting.rows else self._repeated(block, 0)
        rows = Block.concatenate([before, block])
        kept = self.decimator.kept(rows.rows)
        self.waiting = rows.take(slice(len(kept) * self.settings.factor, None))
        if not len(kept):
            return Block()
        fields = {}
        for name, values in rows.items():
            if name in self.smoothed:
                fields[name] = self.decimator.smoothly(values)
            elif name == "time" or values.dtype == object:
                fields[name] = values[kept]
            else:
                fields[name] = self.decimator.sharply(values)
        return Block(fields)

    def flush(self) -> Block:
        return self.process(self._repeated(self.waiting, -1)) if self.waiting.rows else Block()

    def _repeated(self, block: Block, row: int) -> Block:
        return block.take(np.full(self.decimator.reach, row))


def _as_floats(layout: Layout, names: tuple[str, ...]) -> Layout:
    """Filtered counts are no longer whole numbers."""
    counts = (name for name in names if layout.fields[name].array_dtype.kind != "f")
    return layout.replace(
        **{name: dataclasses.replace(layout.fields[name], dtype="float64") for name in counts}
    )
