"""Stages simple enough that a test can say what they must give."""

import os

import numpy as np

from benchside.processing.stage import Fit, FitSettings, NoResult, StageSettings, Transform
from benchside.streams import TIME, Block, Column, Constant, Layout, Segment, Status


def samples(values, start_ns=0, status=Status.COMPLETE, reason="", **attributes):
    layout = Layout({"value": Column("float64"), "time": TIME}, attributes=attributes)
    times = start_ns + 10 * np.arange(len(values))
    return Segment(layout, Block(value=np.asarray(values, float), time=times), status, reason)


class RunningSum(Transform[StageSettings]):
    def open(self, layout):
        self.total = 0.0
        return layout

    def process(self, block):
        if (block["value"] == 666).any():
            raise ValueError("cannot add 666")
        sums = self.total + np.nancumsum(block["value"])
        self.total = sums[-1]
        return block.replace(value=sums)


class Center(Fit[FitSettings]):
    """Subtracts the mean, in a second pass."""

    def open(self, layout):
        self.layout, self.total, self.count = layout, 0.0, 0

    def update(self, block):
        self.total += np.nansum(block["value"])
        self.count += block.rows

    def result(self):
        if self.count < 2:
            raise NoResult("Too few rows.")
        mean = self.total / self.count
        rows = Block.concatenate(list(self.context.replay(self.context.upstream[0])))
        layout = self.layout.replace(mean=Constant(mean))
        return Segment(layout, rows.replace(value=rows["value"] - mean))


class WindowSettings(StageSettings):
    def reads(self):
        return ("signal",)


class Window(Transform[WindowSettings]):
    """Sums 30 ns of another stream from each row's time."""

    stateless = True

    def open(self, layout):
        return Layout({"sum": Column("float64"), "reason": Column("str")})

    def process(self, block):
        cuts = [self.context.between("signal", time, time + 30) for time in block["time"]]
        sums = [cut["value"].sum() if cut.rows else 0 for cut in cuts]
        return Block(sum=sums, reason=[cut.reason for cut in cuts])


class FatalWhenFew(Center):
    """Takes its process down if asked for a result early, as a draft does."""

    def result(self):
        if self.count < 3:
            os._exit(70)
        return super().result()


class Fatal(RunningSum):
    """Takes its whole process down at 13, as a fault in compiled code would."""

    def process(self, block):
        if (block["value"] == 13).any():
            os._exit(70)
        return block
