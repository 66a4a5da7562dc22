"""The stage `monitor`."""

import math
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from benchside.processing.decomposition.ica import ICA
from benchside.processing.monitoring.normal import Normal
from benchside.processing.monitoring.watch import Watch
from benchside.processing.stage import StageSettings, Transform
from benchside.processing.vectors import results_layout, scalar_fields, usable_rows, vector_column
from benchside.streams import Array, BenchsideError, Block, Column, Constant, Layout
from benchside.streams.settings import ConfigPath

MAX_WARM_UP_VALUES = 2**24
FIELDS = {
    "drift": Column("float32", description="The worst statistic over its limit; above 1 is out"),
    "alarm": Column("bool", description="The process has left its limits"),
    "t2": Column("float32", description="Hotelling's T-squared: distance along the components"),
    "t2_limit": Column("float32"),
    "q": Column("float32", description="The sum of squares that the components leave"),
    "q_limit": Column("float32"),
}


class MonitorSettings(StageSettings):
    field: str | None = Field(None, description="The field to watch. By default, the main one.")
    components: int = Field(3, ge=1, le=10, description="In how many ways the process varies.")
    method: Literal["pca", "ica"] = Field("pca", description="Which scores to give.")
    warm_up: int = Field(200, ge=20, le=10_000, description="Rows that show what is normal.")
    forgetting: float = Field(
        0.9999, ge=0.99, le=1, description="The memory is 1 / (1 - forgetting) rows."
    )
    confidence: float = Field(
        0.999, ge=0.9, lt=1, description="The share of normal rows within each limit."
    )
    anchored: bool = Field(
        True, description="Raise the alarm also for a drift so slow that the components follow it."
    )
    normal: ConfigPath = Field(
        Path("normal"), description="The folder where an endless stream's warm-up is kept."
    )


class Monitor(Transform[MonitorSettings]):
    """Scores, T-squared and Q for each row as it comes, and an alarm when the process drifts."""

    @classmethod
    def prepare(cls, settings: MonitorSettings) -> None:
        if settings.method == "ica":
            ICA().fit(np.eye(3, 2))

    def open(self, layout: Layout) -> Layout:
        self.field = self.settings.field or layout.signal
        column = vector_column(layout, self.field)
        width = math.prod(column.shape)
        if width * self.settings.warm_up > MAX_WARM_UP_VALUES:
            raise BenchsideError(
                f"Rows of {width:,} values allow a warm_up of {MAX_WARM_UP_VALUES // width:,}."
            )
        axis = layout.constants.get(column.axes[0]) if len(column.axes) == 1 else None
        self.is_curve = axis is not None and axis.value.dtype != object
        self.axis = axis if axis and self.is_curve else Constant(np.arange(1, width + 1))
        self.count = min(self.settings.components, width)
        self.is_endless = layout.continuous
        self.path = self.settings.normal / f"{self.context.upstream[0]}-{self.field}.h5"
        self.watch: Watch | None = None
        self.warm_up: list[Block] = []
        self.rows = self.warm_rows = 0

        parts = {**FIELDS, "scores": Column("float32", (self.count,))}
        self.carried = [name for name in scalar_fields(layout, self.field) if name not in parts]
        return results_layout(layout, parts, self.carried)

    def process(self, block: Block) -> Block:
        times = block.get("time", np.zeros(block.rows, int))
        if not self.rows:
            self._begin(int(times[0]))
        vectors = block[self.field].reshape(block.rows, -1)
        usable = np.flatnonzero(usable_rows(block, self.field))
        if self.watch is None:
            first, usable = np.split(usable, [self.settings.warm_up - self.warm_rows])
            self._warm(Block(vectors=vectors[first], time=times[first]))

        fields = {name: np.full(block.rows, np.nan) for name in FIELDS}
        fields["scores"] = np.full((block.rows, self.count), np.nan)
        was_in_alarm = bool(self.watch and self.watch.in_alarm)
        if self.watch and len(usable):
            for name, values in self.watch.judge(vectors[usable]).items():
                fields[name][usable] = values
        # A row that cannot be judged leaves the alarm as it was.
        alarm = np.append(was_in_alarm, fields["alarm"][usable]).astype(bool)
        fields["alarm"] = alarm[np.searchsorted(usable, np.arange(block.rows), "right")]
        for row in usable[alarm[1:] != alarm[:-1]]:
            self._tell(self.rows + row, int(times[row]), vectors[row], fields["alarm"][row])
        self.rows += block.rows
        return Block({name: block[name] for name in self.carried}, **fields)

    def flush(self) -> Block:
        if self.watch is None and self.rows:
            self.context.warn(
                "warm-up",
                f"Nothing was monitored: the warm-up takes {self.settings.warm_up} rows, and the "
                f"segment ended after {self.warm_rows}.",
            )
        return Block()

    def _begin(self, first_ns: int) -> None:
        if normal := self._kept_before(first_ns):
            self._start(normal)
        else:
            self.context.report(f"learning what is normal from {self.settings.warm_up} rows")

    def _kept_before(self, first_ns: int) -> Normal | None:
        """The segment that made the kept normal makes it again, so a replay gives the same rows."""
        normal = Normal.load(self.path) if self.is_endless else None
        if normal is None or first_ns <= normal.first_ns:
            return None
        if not np.array_equal(normal.axis, self.axis.value):
            raise BenchsideError(
                f"The normal in {self.path} has {_span(normal.axis)}, but the input has "
                f"{_span(self.axis.value)}. Delete that file to learn the normal anew."
            )
        return normal

    def _warm(self, rows: Block) -> None:
        if rows.rows:
            self.warm_up.append(rows)
        self.warm_rows += rows.rows
        if self.warm_rows < self.settings.warm_up:
            return
        rows, self.warm_up = Block.concatenate(self.warm_up), []
        normal = Normal(rows["vectors"], self.axis.value, *rows["time"][[0, -1]].tolist())
        # The run before may have lagged, and kept its normal only now.
        self._start(self._kept_before(normal.first_ns) or normal)
        try:
            if self.is_endless:
                normal.keep(self.path)
        except OSError as error:
            self.context.warn(
                "warm-up",
                f"{self.path} cannot be written ({error.strerror}), so the next run would take "
                "whatever it finds for normal. Set `normal` to a folder that can be.",
            )

    def _start(self, normal: Normal) -> None:
        chosen = self.settings.model_dump(
            include={"forgetting", "confidence", "method", "anchored"}
        )
        self.watch = Watch(normal.rows, self.count, **chosen, autoscale=not self.is_curve)
        self.since = f"the normal of {_clock(normal.first_ns)}"
        self.context.report(f"within the limits of {self.since}")

    def _tell(self, row: int, time_ns: int, vector: Array, alarm: bool) -> None:
        assert self.watch is not None
        if not alarm:
            self.context.report(f"back within the limits of {self.since}")
            return
        place = f"{self.axis.value[self.watch.farthest_channel(vector)]:g} {self.axis.unit}".strip()
        where = f"at {place}" if self.is_curve else f"in channel {place}"
        message = (
            f'"{self.field}" drifted from {self.since} at row {row + 1} ({_clock(time_ns)}), '
            f"most of all {where}."
        )
        self.context.warn("drift", message)
        self.context.report(message)


def _span(axis: Array) -> str:
    return f"{len(axis)} channels from {axis.min():g} to {axis.max():g}"


def _clock(time_ns: int) -> str:
    return f"{datetime.fromtimestamp(time_ns // 10**9, UTC):%Y-%m-%d %H:%M:%S} UTC"
