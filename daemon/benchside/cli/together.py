"""`analyze --together`: changing a plan so that it fits one model to all of its maps."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from benchside.cli.terminal import print_line
from benchside.journal.plan import Plan
from benchside.processing.spectra.axis import MIN_CHANNELS, as_shifts, extent
from benchside.streams import BenchsideError, Layout
from benchside.streams.wording import with_unit


def fitted_together(plan: Plan, layouts_of: Callable[[str], Sequence[Layout]]) -> Plan:
    """`layouts_of` gives those of a source's segments."""
    fits = [name for name, part in plan.stages.items() if "over" in part.settings]
    if not fits:
        raise BenchsideError("--together needs a stage that fits a model, and there is none.")
    for name in fits:
        plan.stages[name].settings["over"] = "run"
    for source in {plan.root(name) for name in fits}:
        maps = [layout for layout in layouts_of(source) if "spectral_axis" in layout.constants]
        _require_one_kind(maps)
        if all(layout.constants == maps[0].constants for layout in maps):
            continue
        cleaners = [
            part.settings
            for part in plan.stages.values()
            if (part.type, part.input) == ("clean_spectra", source)
        ]
        if not cleaners:
            raise BenchsideError(
                "The maps' axes differ. Add a clean_spectra stage to resample them."
            )
        for settings in cleaners:
            if not settings["resample"]:
                settings.update(resample=_common_axis(maps, settings), crop=None)
    return plan


def _require_one_kind(maps: Sequence[Layout]) -> None:
    def fields(layout: Layout) -> dict[str, str]:
        return {name: column.unit for name, column in layout.fields.items() if name != "time"}

    def described(layout: Layout) -> str:
        held = (with_unit(name, unit) for name, unit in fields(layout).items())
        return f"{_name(layout)} holds {', '.join(held)}"

    for layout in maps:
        if fields(layout) != fields(maps[0]):
            raise BenchsideError(
                f"{described(maps[0])}, but {described(layout)}. Only files of one kind can be "
                "fitted together: leave one out."
            )


def _common_axis(maps: Sequence[Layout], cleaning: Mapping[str, Any]) -> list[float]:
    """The start, end and step of what all of them cover."""
    axes = [as_shifts(layout.constants["spectral_axis"], cleaning["laser_nm"]) for layout in maps]
    latest = int(np.argmax([axis.value.min() for axis in axes]))
    earliest = int(np.argmin([axis.value.max() for axis in axes]))
    low, high = float(axes[latest].value.min()), float(axes[earliest].value.max())
    step = min(float(np.median(np.abs(np.diff(axis.value)))) for axis in axes)
    foreign = next((i for i, axis in enumerate(axes) if axis.unit != axes[0].unit), None)
    if foreign or high - low < MIN_CHANNELS * step:
        one, other = (0, foreign) if foreign else (earliest, latest)
        raise BenchsideError(
            f"{_name(maps[one])} runs from {extent(axes[one])}, and {_name(maps[other])} from "
            f"{extent(axes[other])}. Their axes do not overlap, so they cannot be fitted together."
        )
    if crop := cleaning["crop"]:
        if min(high, max(crop)) - max(low, min(crop)) < MIN_CHANNELS * step:
            raise BenchsideError(
                f"The crop from {min(crop):g} to {max(crop):g} misses what the maps have in "
                f"common, from {low:g} to {high:g} {axes[0].unit}. Widen or move it."
            )
        low, high = max(low, min(crop)), min(high, max(crop))
    print_line(f"The axes differ, so all are resampled from {low:g} to {high:g} {axes[0].unit}.")
    return [low, high, step]


def _name(layout: Layout) -> str:
    return str(layout.attributes.get("file", "a segment"))
