"""What the stages that take a stream of vectors share: which rows count, and what is carried on."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from pydantic import Field

from benchside.processing.stage import Fit, FitSettings, NoResult
from benchside.streams import TEXT, Array, BenchsideError, Block, Column, Constant, Layout, Segment

MAX_VECTOR_WIDTH = 2**16


class VectorSettings(FitSettings):
    field: str | None = Field(
        default=None, description="The field to fit. By default, the main one."
    )


VectorSettingsT = TypeVar("VectorSettingsT", bound=VectorSettings)


class VectorFit(Fit[VectorSettingsT]):
    """Keeps no rows, for `result` reads them back. Leaves out those masked or not finite."""

    def open(self, layout: Layout) -> None:
        self.layout = layout
        self.field = self.settings.field or layout.signal
        self.column = vector_column(layout, self.field)
        self.width = math.prod(self.column.shape)
        self.rows = self.usable_rows = 0
        self.scalars = scalar_fields(layout, but=self.field)

    def update(self, block: Block) -> None:
        self.rows += block.rows
        self.usable_rows += int(self.usable(block).sum())

    @property
    def has_scores(self) -> bool:
        """Whether the input is the scores of a stage that found components."""
        return self.field == "scores" and {"loadings", "mean"} <= self.layout.constants.keys()

    def usable(self, block: Block) -> Array:
        return usable_rows(block, self.field)

    def vectors(self, block: Block) -> Array:
        """The usable rows of `block`, flat."""
        usable, rows = self.usable(block), block[self.field].reshape(-1, self.width)
        return np.asarray(rows if usable.all() else rows[usable])

    def replay(self) -> Iterator[Block]:
        return self.context.replay(self.context.upstream[0])

    def require_rows(self, needed: int, what: str) -> None:
        if self.rows <= 1:
            raise NoResult
        if self.usable_rows < needed:
            found = f"there are {self.rows}"
            if masked := self.rows - self.usable_rows:
                found = f"{masked} of the {self.rows} are masked"
            advice = " Ask for fewer." if self.usable_rows > 2 else ""
            raise NoResult(f"Too few points for {what}: it takes {needed}, and {found}.{advice}")

    def map_rows(self, function: Callable[[Array], Mapping[str, Array]]) -> Block:
        """The input's scalar fields, and what `function` makes of its vectors, row for row."""
        blocks = []
        for block in self.replay():
            usable = self.usable(block)
            # Copied, since a view would keep the whole block in memory.
            fields = {name: block[name].copy() for name in self.scalars}
            blocks.append(Block(fields, **among_all(function(self.vectors(block)), usable)))
        return Block.concatenate(blocks)

    def segment(
        self, block: Block, parts: Mapping[str, Column | Constant], **attributes: Any
    ) -> Segment:
        """The output: the input's scalar fields and attributes, and `parts`, the main one first."""
        layout = results_layout(self.layout, parts, self.scalars)
        return Segment(layout.with_attributes(**attributes), block)


def results_layout(
    layout: Layout, parts: Mapping[str, Column | Constant], carried: Sequence[str] | None = None
) -> Layout:
    """`parts`, the main one first, in place of the vectors of `layout`.

    Its attributes stay, as do the axes that `parts` name and the fields `carried`: by default, all
    scalar ones.
    """
    kept = {axis for part in parts.values() for axis in part.axes}
    kept.update(scalar_fields(layout) if carried is None else carried)
    dropped = layout.parts.keys() - kept
    return dataclasses.replace(layout.replace(*dropped, **parts), signal=next(iter(parts)))


def vector_column(layout: Layout, field: str) -> Column:
    column = layout.column(field)
    if column.dtype == TEXT:
        raise BenchsideError(f'"{field}" is text. Set `field` to one that holds numbers.')
    if (width := math.prod(column.shape)) > MAX_VECTOR_WIDTH:
        raise BenchsideError(
            f'"{field}" has {width:,} values in a row, and the limit is '
            f"{MAX_VECTOR_WIDTH:,}. Fit features of it instead."
        )
    return column


def scalar_fields(layout: Layout, but: str = "") -> list[str]:
    return [name for name, column in layout.fields.items() if not column.shape and name != but]


def usable_rows(block: Block, field: str) -> Array:
    """Whether each row is finite and not masked."""
    finite = np.isfinite(block[field]).reshape(block.rows, -1).all(axis=1)
    masked = block.get("masked", np.zeros(block.rows, bool))
    return np.asarray(finite & ~masked if masked.dtype == bool else finite)


def among_all(results: Mapping[str, Array], usable: Array) -> dict[str, Array]:
    """Results for the usable rows, among all rows. The others get NaN, or -1 as integers."""
    fields = {}
    for name, values in results.items():
        missing = np.nan if values.dtype.kind == "f" else -1
        fields[name] = np.full((len(usable), *values.shape[1:]), missing, values.dtype)
        fields[name][usable] = values
    return fields


def axes_of(column: Column) -> tuple[str, ...]:
    """An entry for each dimension, even if it names no axis."""
    return column.axes or ("",) * len(column.shape)
