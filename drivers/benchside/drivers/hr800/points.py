"""Joins the files that LabSpec's autosave writes, one for each point, into maps."""

import dataclasses
import time
from contextlib import suppress
from typing import NamedTuple

from benchside.drivers.folder import Arrival, natural_order
from benchside.drivers.hr800.export import Export
from benchside.drivers.hr800.header import stage_position
from benchside.drivers.hr800.settings import HR800Settings
from benchside.streams import TEXT, Column, Layout, Outlet, Status


class Progress(NamedTuple):
    """Kept in the ledger with each point, so that a map goes on after a restart."""

    map_name: str = ""
    points: int = 0
    first_index: int = 1
    modified_ns: int = 0


class Points:
    def __init__(self, settings: HR800Settings, out: Outlet) -> None:
        self._settings = settings
        self._out = out
        self._added_at = time.perf_counter()

    @property
    def open_map(self) -> str:
        """The name of the map that is being put together, if one is."""
        layout = self._out.layout
        return str(layout.attributes["file"]) if layout and "file" in layout.fields else ""

    def in_order(self, arrivals: list[Arrival]) -> list[Arrival]:
        """The open map's points, then files that are no points, then the other maps."""

        def key(arrival: Arrival) -> tuple[object, ...]:
            name, parts = self._settings.point_of(arrival.name)
            place = int(parts.get("index", arrival.stamp.modified_ns))
            return name != self.open_map, natural_order(name), place, natural_order(arrival.name)

        return sorted(arrivals, key=key)

    def add(self, arrival: Arrival, export: Export) -> None:
        name, parts = self._settings.point_of(arrival.name)
        out, progress = self._out, self._progress()
        pause_s = (arrival.stamp.modified_ns - progress.modified_ns) / 1e9
        if progress.map_name != name or pause_s > self._settings.quiet_s:
            if out.rows or self.open_map != name:
                self.close()
            progress = Progress(name, first_index=min(1, int(parts.get("index", 1))))
        place, unit = self._place(parts, progress, export.layout)
        layout = _layout(export.layout, name, dict.fromkeys(place, Column("float64", unit=unit)))
        if out.layout is not None and not _is_alike(out.layout.replace("time"), layout):
            out.close(Status.STOPPED, f"{arrival.name} has another spectral axis or coordinates.")
        if out.layout is None:
            out.open(layout)
        [spectrum] = export.blocks()
        row = {**place, "file": arrival.name, "sha256": export.sha256}
        progress = progress._replace(
            points=progress.points + 1, modified_ns=arrival.stamp.modified_ns
        )
        out.push(
            spectrum.replace(**{field: [value] for field, value in row.items()}),
            remember=arrival.memo(export.sha256) | {"points": list(progress)},
        )
        self._added_at = time.perf_counter()
        self.close_if_full()

    def close_if_full(self) -> None:
        if self._out.rows and self._progress().points == self._settings.expected_points:
            self.close()

    def close_if_quiet(self) -> None:
        if time.perf_counter() - self._added_at >= self._settings.quiet_s:
            self.close()

    def close(self) -> None:
        if not self.open_map:
            return
        points, expected = self._progress().points, self._settings.expected_points or 0
        reason = f"Only {points:,} of {expected:,} points came." if points < expected else ""
        status = Status.STOPPED if reason else Status.COMPLETE
        self._out.close(status, reason, remember={"points": []})

    def _progress(self) -> Progress:
        return Progress(*self._out.ledger.get("points", ()))

    def _place(
        self, parts: dict[str, str], progress: Progress, point: Layout
    ) -> tuple[dict[str, float], str]:
        """A point's coordinates and their unit: from its name, the grid, or its header."""
        if "x" in parts:
            return {axis: float(parts[axis].replace(",", ".")) for axis in "yx"}, "µm"
        index = int(parts.get("index", progress.points + 1))
        if grid := self._settings.grid:
            row, column = divmod(index - progress.first_index, grid[0])
            step_x, step_y = self._settings.step_um or (1, 1)
            return {"y": row * step_y, "x": column * step_x}, "µm" if self._settings.step_um else ""
        with suppress(KeyError, ValueError):
            return stage_position(point.attributes["header"]), "µm"
        return {"position": index}, ""


def _layout(point: Layout, name: str, coordinates: dict[str, Column]) -> Layout:
    kind = "map" if "x" in coordinates else "series"
    return dataclasses.replace(
        point.replace(**coordinates, file=Column(TEXT), sha256=Column(TEXT)),
        attributes={"file": name, "kind": kind, "header": point.attributes["header"]},
    )


def _is_alike(one: Layout, other: Layout) -> bool:
    return one.fields == other.fields and one.constants == other.constants
