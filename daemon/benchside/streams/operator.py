"""The two streams that the hub writes for the operator: marks, and decisions about rows."""

from collections.abc import Sequence

import numpy as np

from benchside.streams.block import Array, Block
from benchside.streams.layout import TEXT, TIME, Column, Layout

MARKS = "marks"
MARKS_LAYOUT = Layout({"label": Column(TEXT), "time": TIME}, continuous=True)

DECISIONS = "decisions"
DECISIONS_LAYOUT = Layout(
    {
        "stream": Column(TEXT, description="The stream of the row that was decided on"),
        "row_time": Column("int64", unit="ns", description="That row's time"),
        "value": Column(TEXT, description="accept, reject or a label; empty takes a decision back"),
        "time": TIME,
    },
    continuous=True,
)
ACCEPT, REJECT = "accept", "reject"


def decided(decisions: Block, streams: Sequence[str], times: Array) -> Array:
    """The operator's last word on the row at each of `times` in any of `streams`, or else ""."""
    last = {}
    if decisions.rows:
        own = decisions.take(np.isin(decisions["stream"], streams))
        last = dict(zip(own["row_time"].tolist(), own["value"], strict=True))
    return np.array([last.get(time, "") for time in times.tolist()], object)


def overruled(trials: Block, decisions: Block, stream: str) -> Block:
    """`trials` with the operator's last word in `accepted` and `reason`, and as `verdict`."""
    verdict = decided(decisions, [stream], trials["time"])
    return trials.replace(
        verdict=verdict,
        accepted=(trials["accepted"] | (verdict == ACCEPT)) & (verdict != REJECT),
        reason=np.select(
            [verdict == REJECT, verdict == ACCEPT], ["by the operator", ""], trials["reason"]
        ),
    )
