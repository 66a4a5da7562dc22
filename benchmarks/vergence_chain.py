"""The vergence template's stages, run in memory. Shared by the vergence benchmarks and tests."""

import numpy as np

from benchside.processing.signals.onsets_stage import Onsets
from benchside.processing.vergence.components_stage import VergenceComponents
from benchside.processing.vergence.trials_stage import VergenceTrials
from benchside.streams import TIME, Block, Column, Layout, Segment
from benchside.testing import run_stage

START_NS = 1_700_000_000 * 10**9


def sampled(rate_hz, unit="deg", start_s=0.0, **channels):
    """A segment like those of the Skalar driver."""
    fields = {name: Column("float32", unit="" if name == "trigger" else unit) for name in channels}
    layout = Layout({**fields, "time": TIME}, attributes={"rate_hz": rate_hz}, continuous=True)
    time_s = start_s + np.arange(len(next(iter(channels.values())))) / rate_hz
    block = Block(channels, time=START_NS + np.round(time_s * 1e9).astype(np.int64))
    return Segment(layout, layout.conform(block))


def recorded(session):
    """A simulated session, in degrees."""
    return sampled(session.rate_hz, left=session.left, right=session.right, trigger=session.trigger)


def seconds(segment):
    return (segment["time"] - START_NS) / 1e9


def trials_of(eye, /, out=None, **settings):
    found = run_stage(Onsets, {}, eye)
    return run_stage(VergenceTrials, settings, found, {"eye": eye}, out=out)


def components_of(trials, out=None, **settings):
    [components] = run_stage(VergenceComponents, settings, trials, out=out)
    return components
