"""The stage `onsets`."""

import itertools

import numpy as np
from pydantic import Field

from benchside.processing.signals.onsets import Edge, EdgeFinder, StepFinder
from benchside.processing.stage import StageSettings, Transform
from benchside.streams import TEXT, TIME, Array, BenchsideError, Block, Column, Layout, Status


class OnsetsSettings(StageSettings):
    trigger: str = Field("trigger", description="The channel whose edges are onsets.")
    edge: Edge = Field("rising", description="Which edges count.")
    threshold: float = Field(0.5, description="The level that an edge crosses.")
    dead_time_s: float = Field(0.1, ge=0, description="Edges this soon after an onset are ignored.")
    target: str | None = Field(
        None,
        description="A channel whose steps are onsets, in place of the trigger. A stream with a "
        "`target` and no trigger needs no setting.",
    )
    min_step: float = Field(0.5, gt=0, description="The smallest step, in the target's unit.")
    sequence: tuple[str, ...] = Field(
        (), description='Labels, given to the onsets in turn. "" passes over an onset.'
    )
    patience_s: float = Field(15.0, gt=0, description="Warns if the first onset takes longer.")


class Onsets(Transform[OnsetsSettings]):
    """One row for each edge of a trigger, or for each step of a target."""

    def open(self, layout: Layout) -> Layout:
        settings = self.settings
        target = settings.target
        if not target and settings.trigger not in layout.fields and "target" in layout.fields:
            target = "target"
        self.channel = target or settings.trigger
        column = layout.column(self.channel)
        if column.shape or column.dtype == TEXT:
            raise BenchsideError(f'Onsets need one number a row, which "{self.channel}" is not.')

        self.finder: EdgeFinder | StepFinder
        if target:
            self.finder = StepFinder(settings.min_step)
            self.awaited = f'step of {settings.min_step:g} or more in "{target}"'
            step = Column("float32", unit=column.unit, description="The change in the target")
        else:
            self.finder = EdgeFinder(settings.edge, settings.threshold, settings.dead_time_s)
            edge = "edge" if settings.edge == "both" else f"{settings.edge} edge"
            self.awaited = f'{edge} through {settings.threshold:g} in "{self.channel}"'
            step = Column("float32", description="1 for a rising edge, -1 for a falling one")
        self.labels = itertools.cycle(settings.sequence or [""])
        self.count = 0
        self.silence = _Silence(settings.patience_s)
        self.context.report(f"Waiting for the first {self.awaited}.")
        fields = {"time": TIME, "label": Column(TEXT), "step": step}
        return Layout(fields, {}, layout.attributes, "step", layout.continuous)

    def process(self, block: Block) -> Block:
        time_ns, values = block["time"], block[self.channel]
        found = self.finder.find(time_ns, values)
        if not self.count:
            before = np.searchsorted(time_ns, found[0][0]) if found else block.rows
            if self.silence.runs_out(time_ns[:before], values[:before]):
                self._warn()
        if not found:
            return Block()
        if self.settings.sequence and not self.count:
            self._mind_a_break(found[0][0])
        self.count += len(found)
        self.context.report(f"Onsets so far: {self.count}.", quiet=True)
        times, steps = zip(*found, strict=True)
        onsets = Block(time=times, label=[next(self.labels) for _ in found], step=steps)
        return onsets.take(onsets["label"] != "") if self.settings.sequence else onsets

    def flush(self) -> Block:
        if not self.count and 0 < self.silence.seconds < self.settings.patience_s:
            self._warn()
        return Block()

    def _mind_a_break(self, first_ns: int) -> None:
        start_ns = self.silence.start_ns or first_ns
        before = self.context.between(self.context.upstream[0], start_ns - 1, start_ns)
        if before.status in (Status.OUTAGE, Status.PAUSED, Status.ABANDONED):
            self.context.warn(
                "sequence",
                "Onsets may have been missed in a break, so the sequence of labels starts again "
                f"from {self.settings.sequence[0]!r}. Check that the stimulus is there too.",
            )

    def _warn(self) -> None:
        level = "min_step" if isinstance(self.finder, StepFinder) else "threshold"
        message = (
            f"No {self.awaited} in the first {self.silence.seconds:.3g} s, so no trial has begun: "
            f"{self.silence.describe()}. Check that the stimulus is running, that its cable goes "
            f"to this channel, and the setting `{level}`."
        )
        self.context.warn("no_trigger", message)
        self.context.report(message)


class _Silence:
    """What a channel did before its first onset, for as long as patience lasts."""

    def __init__(self, patience_s: float) -> None:
        self.patience_s = patience_s
        self.seconds = 0.0
        self.start_ns: int | None = None
        self._low, self._high = np.inf, -np.inf

    def runs_out(self, time_ns: Array, values: Array) -> bool:
        """Takes the next samples. True once only."""
        if not len(time_ns) or self.seconds == self.patience_s:
            return False
        if self.start_ns is None:
            self.start_ns = int(time_ns[0])
        elapsed_s = (time_ns - self.start_ns) / 1e9
        seen = values[(elapsed_s < self.patience_s) & np.isfinite(values)].astype(float)
        self._low, self._high = seen.min(initial=self._low), seen.max(initial=self._high)
        self.seconds = min(self.patience_s, float(elapsed_s[-1]))
        return self.seconds == self.patience_s

    def describe(self) -> str:
        if self._low > self._high:
            return "all its samples were lost"
        if self._low == self._high:
            return f"it stayed at {self._low:.3g}"
        return f"it ranged from {self._low:.3g} to {self._high:.3g}"
