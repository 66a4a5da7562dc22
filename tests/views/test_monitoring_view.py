import numpy as np

from benchside.processing.monitoring.stage import Monitor
from benchside.streams import Block, Column, Layout, Segment
from benchside.testing import run_stage
from benchside.views import kinds, monitoring
from benchside.views.parts import Part


class InMemory(Part):
    def __init__(self, segment):
        super().__init__(segment.layout, segment.rows, None)
        self.block = segment.block

    def blocks(self, start, stop, names):
        yield self.block.take(slice(start, stop))


def test_a_long_chart_keeps_its_excursions_and_marks_the_alarm():
    values = np.random.default_rng(0).normal(size=(9000, 4))
    values[3001] += 50
    values[8000:] += 10
    segment = Segment(Layout({"v": Column("float64", (4,))}), Block(v=values))
    [result] = run_stage(Monitor, {}, segment)
    assert kinds.is_monitored(result.layout)
    state, drift, *_ = monitoring.view(InMemory(result), "watch", live=False)
    assert state.headline == "Drifted"
    assert len(drift.x) <= monitoring.POINTS
    assert drift.x[np.nanargmax(drift.series[0].y)] == 3002
    [(row, _)] = drift.markers
    assert 8000 < row < 8015
