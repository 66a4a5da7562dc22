"""Each image of a stream, with what the stages and the operator said of it, but not its pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchside.report.runs import Run, row_of
from benchside.streams import Array, Block
from benchside.streams.operator import ACCEPT, REJECT, decided
from benchside.views import Part, images


@dataclass(frozen=True)
class Shot:
    number: int  # Among all of the stream's images, from 0.
    part: Part
    row: int
    values: dict[str, Any]
    flags: list[str]
    decision: str

    @property
    def file(self) -> str:
        return str(self.values.get("file", f"image {self.number + 1}"))

    @property
    def predicted(self) -> str:
        return str(self.values.get("label", ""))

    @property
    def label(self) -> str:
        """The operator's last word, or else the model's."""
        return {ACCEPT: self.predicted, REJECT: ""}.get(
            self.decision, self.decision or self.predicted
        )

    def pixels(self) -> Array:
        signal = self.part.layout.signal
        return np.asarray(self.part.read(self.row, self.row + 1, [signal])[signal][0])


def shots(run: Run, stream: str, decisions: Block) -> list[Shot]:
    found: list[Shot] = []
    for index, part in enumerate(run.parts(stream)):
        if not part.rows or not images.are_images(part.layout):
            continue
        own = part.table()
        tables = [*(p.table() for p in reversed(run.data.results(stream, index).values())), own]
        words = decided(decisions, stream, own["time"]) if "time" in own else [""] * part.rows
        for row, word in enumerate(words):
            said = [row_of(table, row) for table in tables if row < table.rows]
            values = {name: value for one in said for name, value in one.items()}
            flags = [flag for flag in images.FLAGS if values.get(flag)]
            flags = flags or ["flagged"] * any(one.get("reason") for one in said)
            found.append(Shot(len(found), part, row, values, flags, word))
    return found
