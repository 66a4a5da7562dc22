"""The settings of the `hr800` driver."""

import math
import re
from functools import cache
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, Self

from pydantic import Field, PositiveInt, model_validator

from benchside.drivers.folder import FolderSettings
from benchside.drivers.hr800.export import TEXT_SUFFIXES

_NUMBER = r"[-+]?[0-9]+(?:[.,][0-9]+)?"
_PLACEHOLDERS = {
    "{map}": r"(?P<map>.+?)",
    "{index}": r"(?P<index>[0-9]{1,15})",
    "{x}": f"(?P<x>{_NUMBER})",
    "{y}": f"(?P<y>{_NUMBER})",
    "*": ".*?",
}


class PointName(NamedTuple):
    map: str  # Such as "tooth.txt" for tooth_0007.txt, and "" for a file that is no point.
    parts: dict[str, str]  # What stands for each placeholder.


class HR800Settings(FolderSettings):
    mode: Literal["whole", "growing", "points"] = Field(
        "whole", description="A map comes as one file, as a file that grows, or as a file a point."
    )
    quiet_s: float = Field(
        60.0,
        gt=0,
        description="A growing map or one of points ends when nothing comes for so long.",
    )
    point_name: str = Field(
        "{map}_{index}", description="The name of a point's file, with {map} {index} {x} {y} or *."
    )
    grid: tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="Points along x and along y, to place each by its {index}."
    )
    step_um: tuple[float, float] | None = Field(None, description="The grid's steps along x and y.")
    count: PositiveInt | None = Field(None, description="Points in a map; by default, the grid's.")
    allow_pictures: bool = Field(
        False, description="Take files that look like exported video or band images as spectra."
    )

    @property
    def expected_points(self) -> int | None:
        return self.count or (math.prod(self.grid) if self.grid else None)

    def point_of(self, name: str) -> PointName:
        path = PurePosixPath(name)
        found = _pattern(self.point_name).fullmatch(path.stem)
        parts = found.groupdict() if found else {}
        if not found or path.suffix.lower() not in TEXT_SUFFIXES:
            return PointName("", parts)
        return PointName(str(path.with_name(parts.get("map", "points") + path.suffix)), parts)

    @model_validator(mode="after")
    def _points_make_sense(self) -> Self:
        default_name = type(self).model_fields["point_name"].default
        if self.mode != "points" and (self.expected_points or self.point_name != default_name):
            raise ValueError('point_name, grid and count need mode = "points"')
        used = re.findall(r"\{.*?\}", self.point_name)
        if len(set(used) & _PLACEHOLDERS.keys()) != len(used):
            raise ValueError("point_name may hold {map}, {index}, {x} and {y}, each at most once")
        if ("{x}" in used) != ("{y}" in used):
            raise ValueError("point_name needs both {x} and {y}, or neither")
        if self.grid and "{index}" not in used:
            raise ValueError("grid needs {index} in point_name, to tell where each point belongs")
        if self.step_um and not self.grid:
            raise ValueError("step_um needs grid")
        return self


@cache
def _pattern(point_name: str) -> re.Pattern[str]:
    parts = re.split(r"(\{.*?\}|\*)", point_name.removesuffix(".txt"))
    return re.compile("".join(_PLACEHOLDERS.get(p, re.escape(p)) for p in parts), re.IGNORECASE)
