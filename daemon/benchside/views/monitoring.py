"""A monitored process: whether it is in alarm, and its control charts."""

import numpy as np

from benchside.streams import Array, Block
from benchside.views import colours
from benchside.views.kinds import CHARTED
from benchside.views.panels import Lines, Note, Panel, Series
from benchside.views.parts import Part

LIVE_ROWS = 2000
POINTS = 2000
MOST_MARKERS = 30


def view(part: Part, stream: str, *, live: bool) -> list[Panel]:
    rows = _rows(part, LIVE_ROWS if live else part.rows)
    x, alarm = rows["row"], rows["alarm"]
    begins = x[alarm & ~np.append(False, alarm[:-1])]

    def chart(title: str, y_label: str, values: Array, limit: Array) -> Lines:
        series = [
            Series(y_label, values, colours.colour(0), "thin"),
            Series("limit", limit, colours.colour(1), "dashed"),
        ]
        return Lines(title=f"{stream}: {title}", x=x, x_label="row", y_label=y_label, series=series)

    drift = chart("drift", "drift", rows["drift"], np.ones(rows.rows))
    drift.size, drift.markers = "wide", [(float(at), "alarm") for at in begins[:MOST_MARKERS]]
    scores = [
        Series(str(i + 1), values, colours.colour(i), "thin")
        for i, values in enumerate(rows["scores"].T)
    ]
    return [
        _state(part, stream, rows),
        drift,
        chart("along the components", "T²", rows["t2"], rows["t2_limit"]),
        chart("what they leave", "Q", rows["q"], rows["q_limit"]),
        Lines(title=f"{stream}: scores", x=x, x_label="row", y_label="score", series=scores),
    ]


def _state(part: Part, stream: str, rows: Block) -> Note:
    caption = f"After {part.rows:,} rows."
    if part.tail(1)["alarm"][0]:
        return Note(title=stream, headline="Drifted", caption=caption, level="error")
    if np.isnan(rows["drift"]).all():
        return Note(title=stream, headline="Not judged yet", caption=caption, level="warning")
    return Note(title=stream, headline="Within limits", caption=caption)


def _rows(part: Part, count: int) -> Block:
    """The last `count` rows. Of many, the worst of each few, so that no excursion is lost."""
    start = max(part.rows - count, 0)
    step, pieces = -(-(part.rows - start) // POINTS), []
    for block in part.blocks(start, part.rows, CHARTED):
        drift = np.nan_to_num(block["drift"], nan=-1)
        worst = [i + drift[i : i + step].argmax() for i in range(0, block.rows, step)]
        pieces.append(block.replace(row=start + 1 + np.arange(block.rows)).take(np.array(worst)))
        start += block.rows
    return Block.concatenate(pieces)
