"""The stage `cut_trials`, and what every stage that makes trials shares."""

import dataclasses

import numpy as np
from pydantic import Field

from benchside.processing.signals.channels import channels, rate_of
from benchside.processing.stage import NoResult, StageSettings, Transform
from benchside.processing.vectors import axes_of
from benchside.streams import TEXT, TIME, Array, Block, Column, Constant, Layout

ONSET_FIELDS = {"time": TIME, "label": Column(TEXT, description="Of the onset or marker")}


class TrialSettings(StageSettings):
    labels: tuple[str, ...] | None = Field(
        None, description="The labels that start a trial. By default all do."
    )

    def chosen(self, onsets: Block) -> Block:
        """The onsets that start a trial. Each has a `label`, if only an empty one."""
        if "label" not in onsets:
            onsets = onsets.replace(label=[""] * onsets.rows)
        return onsets.take(np.isin(onsets["label"], self.labels)) if self.labels else onsets


def time_axis(time_s: Array) -> Constant:
    return Constant(time_s, unit="s", description="Time since the onset")


class CutTrialsSettings(TrialSettings):
    stream: str = Field(description="The sampled stream to cut.")
    fields: tuple[str, ...] | None = Field(
        None, description="What to cut. By default all floats but `trigger` and `target`."
    )
    before_s: float = Field(0.0, ge=0, le=600, description="Kept before the onset.")
    after_s: float = Field(2.0, gt=0, le=600, description="Kept after the onset.")

    def reads(self) -> tuple[str, ...]:
        return (self.stream,)


class CutTrials(Transform[CutTrialsSettings]):
    """The samples around each onset or marker, as recorded, with NaN where there are none."""

    def open(self, layout: Layout) -> Layout:
        source = self._source()
        self.rate_hz = rate_of(source)
        before = round(self.settings.before_s * self.rate_hz)
        after = max(1, round(self.settings.after_s * self.rate_hz))
        self.time_s = np.arange(-before, after) / self.rate_hz
        self.columns = {
            name: _with_time(source.fields[name], len(self.time_s))
            for name in channels(source, self.settings.fields)
        }
        complete = Column("bool", description="Whether no sample is missing")
        fields = {**self.columns, **ONSET_FIELDS, "complete": complete}
        constants = {**source.constants, "time_s": time_axis(self.time_s)}
        return Layout(fields, constants, layout.attributes, continuous=layout.continuous)

    def process(self, block: Block) -> Block:
        onsets = self.settings.chosen(block)
        trials = [self._cut(int(onset_ns)) for onset_ns in onsets["time"]]
        return Block(
            {name: [trial[name] for trial in trials] for name in self.columns},
            time=onsets["time"],
            label=onsets["label"],
            complete=[all(np.isfinite(each).all() for each in trial.values()) for trial in trials],
        )

    def _source(self) -> Layout:
        stream = self.settings.stream
        if stream in self.context.upstream:
            return self.context.layout(stream)
        # The segments of markers do not correspond to the stream's, so its first is the pattern.
        first = self.context.between(stream, 0, 1).layout
        if not first.fields:
            raise NoResult(f'"{stream}" has no samples to cut.')
        return first

    def _cut(self, onset_ns: int) -> dict[str, Array]:
        wanted_ns = onset_ns + np.round(self.time_s * 1e9).astype(np.int64)
        slack_ns = round(0.6e9 / self.rate_hz)  # Half a sample, and a little for jitter.
        found = self.context.between(
            self.settings.stream, int(wanted_ns[0]) - slack_ns, int(wanted_ns[-1]) + slack_ns
        )
        trial = {name: np.full(column.shape, np.nan) for name, column in self.columns.items()}
        if found.rows:
            time_ns = found["time"]
            nearest = np.searchsorted(time_ns[:-1] + np.diff(time_ns) // 2, wanted_ns)
            near = np.abs(time_ns[nearest] - wanted_ns) <= slack_ns
            for name, values in trial.items():
                values[near] = found[name][nearest[near]]
        return trial


def _with_time(column: Column, length: int) -> Column:
    return dataclasses.replace(
        column,
        dtype=np.result_type(column.array_dtype, np.float32).name,
        shape=(length, *column.shape),
        axes=("time_s", *axes_of(column)),
    )
