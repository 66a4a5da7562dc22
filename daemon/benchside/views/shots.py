"""One image of a stream, with what the stages and the operator have said of it."""

import bisect
import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from benchside.processing.classification.wording import percent
from benchside.streams import Array, Block
from benchside.streams.operator import ACCEPT, DECISIONS, REJECT, decided
from benchside.views.axes import usual_range
from benchside.views.kinds import are_images
from benchside.views.parts import Part, RunData

PICTURE_SIDE = 900
THUMBNAIL_SIDE = 200
FLAGS = ("unfamiliar", "blank", "blurred", "clipped")


class Shots:
    """All of a stream's images, numbered from 0 across its segments."""

    def __init__(self, run: RunData, stream: str, decisions: Block | None = None) -> None:
        self.run, self.stream = run, stream
        # A decision on what a stage made of an image is one on the image.
        self.streams = [stream, *run.plan.descendants(stream)]
        self.decisions = run.table(DECISIONS) if decisions is None else decisions
        counts = (part.rows if are_images(part.layout) else 0 for part in run.parts(stream))
        self._starts = [0, *itertools.accumulate(counts)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator["Shot"]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, number: int) -> "Shot":
        index = bisect.bisect(self._starts, number) - 1
        return Shot(self, number, index, number - self._starts[index])


class Shot:
    """`values` holds its small fields, and those of every stage that has got to it."""

    def __init__(self, shots: Shots, number: int, index: int, row: int) -> None:
        self.number, self.row = number, row
        self.part = shots.run.parts(shots.stream)[index]
        results = shots.run.results(shots.stream, index)
        self.results = {name: part for name, part in results.items() if row < part.rows}
        said = [
            {name: values[row] for name, values in part.table().items()}
            for part in (self.part, *self.results.values())
        ]
        self.values: dict[str, Any] = {k: v for one in reversed(said) for k, v in one.items()}
        self.reasons = list(dict.fromkeys(one["reason"] for one in said if one.get("reason")))
        self.flags = [flag for flag in FLAGS if self.values.get(flag)]
        if self.reasons and not self.flags:
            self.flags = ["flagged"]
        self.time = int(self.values.get("time", 0))
        self.decision: str = decided(shots.decisions, shots.streams, np.array([self.time]))[0]
        self.file = str(self.values.get("file", f"image {number + 1}"))
        self.predicted = str(self.values.get("label", ""))

    @property
    def label(self) -> str:
        """The operator's prevails over the model's."""
        if self.decision == REJECT:
            return ""
        return self.predicted if self.decision in ("", ACCEPT) else self.decision

    @cached_property
    def verdict(self) -> str:
        if self.decision:
            return f"{self.label or 'rejected'} (by the operator)"
        if not self.label or "probability" not in self.values:
            return self.label
        if "unfamiliar" in self.flags:
            return f"unfamiliar, nearest to {self.label}"
        return f"{self.label} {percent(self.values['probability'])}"

    @property
    def further_flags(self) -> list[str]:
        """Those that the verdict has not named."""
        return [flag for flag in self.flags if not self.verdict.startswith(f"{flag},")]

    def pixels(self) -> Array:
        return self.field(self.part, self.part.layout.signal)

    def result(self, name: str) -> Array | None:
        """A large field of whichever stage has it."""
        parts = (part for part in self.results.values() if name in part.layout.fields)
        return next((self.field(part, name) for part in parts), None)

    def field(self, part: Part, name: str) -> Array:
        return np.asarray(part.read(self.row, self.row + 1, [name])[name][0])

    def thumbnail(self) -> Array:
        return self.part.kept(("thumbnail", self.row), lambda: self._shrunk(THUMBNAIL_SIDE))

    def picture(self) -> Array:
        """Only four are kept at this size, for the memory's sake."""
        slot: dict[int, Array] = self.part.kept(("picture", self.row % 4), dict)
        if self.row not in slot:
            slot.clear()
            slot[self.row] = self._shrunk(PICTURE_SIDE)
        return slot[self.row]

    def _shrunk(self, side: int) -> Array:
        """In 8-bit RGB, within `side` pixels. Deep grey images are stretched to be visible."""
        pixels = self.pixels()
        stride = max(1, max(pixels.shape[:2]) // (2 * side))
        pixels = pixels[::stride, ::stride]
        if pixels.dtype != np.uint8:
            low, high = usual_range(pixels)
            if pixels.ndim == 3 and "full_scale" in self.values:
                low, high = 0, float(self.values["full_scale"])
            levels = np.nan_to_num((pixels.astype(float) - low) * (255 / (high - low or 1)))
            pixels = levels.clip(0, 255).astype(np.uint8)
        image = Image.fromarray(np.ascontiguousarray(pixels)).convert("RGB")
        image.thumbnail((side, side))
        return np.asarray(image)
